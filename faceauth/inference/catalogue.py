"""The model files, as their publishers name and serve them."""

from dataclasses import dataclass

_ZOO = "https://github.com/opencv/opencv_zoo/raw/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/models"


@dataclass(frozen=True, slots=True)
class ModelFile:
    role: str
    name: str
    sha256: str
    licence: str
    urls: tuple[str, ...]


def _from_opencv(role: str, project: str, name: str, sha256: str, licence: str) -> ModelFile:
    urls = (
        f"https://huggingface.co/opencv/{project}/resolve/main/{name}",
        f"{_ZOO}/{project}/{name}",
    )
    return ModelFile(role, name, sha256, licence, urls)


DETECTOR = _from_opencv(
    "detector",
    "face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "MIT",
)
EMBEDDER = _from_opencv(
    "embedder",
    "face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)
MODELS = (DETECTOR, EMBEDDER)
