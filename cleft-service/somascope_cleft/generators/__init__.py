"""Face generators behind one interface: MobileStyleGAN and StyleGAN2."""
