"""The starters: for each default encoder, a change to its top layers and a head on the result.

The English one is the model `starter`. A model that is trained on a default encoder begins from that encoder's
starter. scripts/train_starter.py writes the folders beside this file. This module imports nothing heavy.
"""

from dataclasses import dataclass
from importlib import resources

from gicf_core.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from gicf_core.manifest import HEAD_FILE, digest

ADAPTER_FILE = "adapter.safetensors"
NEUTRAL_BAND = 0.2
"""The band of a model that begins from a starter. Chosen on the tuning sentences."""
TERMS = (
    "It learned from public reviews for which we know of no licence for commercial use (see docs/starter.md). If those "
    "terms do not suit you, train on rated reviews of your own with --set encoder.starter=false."
)


@dataclass(frozen=True)
class Starter:
    """One default encoder's starter."""

    name: str
    """Its folder, and what a tuned encoder's description calls it."""
    encoder: str
    layers: int
    """How many of the encoder's first layers it uses."""

    def read(self, file_name: str) -> bytes:
        """The content of one of its files."""
        return (resources.files(__name__) / self.name / file_name).read_bytes()

    def digest(self) -> str:
        """A hash that changes when the starter is trained again."""
        return digest(self.read(ADAPTER_FILE) + self.read(HEAD_FILE))


ENGLISH = Starter("english", ENGLISH_ENCODER, layers=10)
"""The last two of this encoder's 12 layers cost a sixth of the time and add no accuracy."""
MULTILINGUAL = Starter("multilingual", MULTILINGUAL_ENCODER, layers=12)
STARTERS = {starter.encoder: starter for starter in (ENGLISH, MULTILINGUAL)}
"""By their encoders' names."""
