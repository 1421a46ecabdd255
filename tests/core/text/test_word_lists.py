import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gicf_core
from gicf_core import examples
from gicf_core.text.word_lists import read_lines
from gicf_core.units import KINDS


def test_comments_are_not_read_as_lines():
    assert len(read_lines("calibration_sentences")) == 110


def test_no_example_is_repeated_and_a_sample_has_every_kind():
    texts = examples.read_examples(examples.EVERYDAY + examples.INDIRECT + examples.OTHER_LANGUAGES).texts
    assert len(texts) == len({text.lower() for text in texts})
    sample = examples.read_examples(examples.EVERYDAY, 100)
    assert len(sample.texts) == 100
    assert np.bincount(sample.kinds, minlength=len(KINDS)).min() >= 10


@pytest.mark.parametrize("name", ["opinions.jsonl", "informal.jsonl"])
def test_no_shared_case_is_among_the_examples(real_inputs, name):
    written = {text.lower() for text in examples.read_examples(examples.EVERYDAY + examples.INDIRECT).texts}
    cases = {json.loads(line)["text"].lower() for line in (real_inputs / name).read_text().splitlines()}
    assert not written & cases


def test_the_lists_are_read_from_inside_a_zip(tmp_path):
    package = Path(gicf_core.__file__).parent
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        for file in [*package.rglob("*.py"), *package.rglob("*.txt")]:
            archive.write(file, file.relative_to(package.parent))
    program = (
        "import sys; sys.path.insert(0, 'code.zip'); from gicf_core.text import word_lists;"
        "print(word_lists.__file__, word_lists.read_words('before_numbers'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip().endswith("code.zip/gicf_core/text/word_lists.py ['no', 'nos', 'nr', 'num']")
