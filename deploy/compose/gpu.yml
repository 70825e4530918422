# Gives this machine's workers an NVIDIA GPU, which they share.
services:
  worker:
    build: {target: worker-cuda}
    image: somascope-worker-cuda
    pull_policy: build
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${GPU:-0}"], capabilities: [gpu]}
