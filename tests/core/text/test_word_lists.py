import json
import subprocess
import sys
import zipfile
from pathlib import Path

import gicf_core
from gicf_core import neutral, requests
from gicf_core.text.clauses import CONCESSION, CONTRAST
from gicf_core.text.splitting import Splitter

STORED = json.loads((Path(__file__).parents[2] / "stored/format2/model/model.json").read_text())


def test_the_lists_and_cues_are_those_that_a_stored_model_has():
    assert Splitter().words == STORED["splitter"]
    assert STORED["cues"] == {"contrast": CONTRAST, "concession": CONCESSION, "request": requests.CUES}


def test_comments_are_not_read_as_examples():
    assert (len(neutral.plain_facts()), len(requests.example_requests())) == (60, 50)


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
