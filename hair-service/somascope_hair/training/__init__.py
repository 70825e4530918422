"""Training, fine-tuning and converting detectors. Only this package needs Ultralytics."""

import os

# Ultralytics reads these as it is imported. Without them it calls home and installs packages.
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
os.environ.setdefault("YOLO_VERBOSE", "0")
