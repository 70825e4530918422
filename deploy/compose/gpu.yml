# Gives this machine's workers an NVIDIA GPU, which they share.
services:
  worker:
    build: {target: worker-cuda}
    image: somascope-worker-cuda
    pull_policy: build
    environment:
      SOMASCOPE_DEVICE: cuda # so that a GPU that cannot be used is an error, not a slow job
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${GPU:-0}"], capabilities: [gpu]}
