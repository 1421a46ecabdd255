from hypothesis import given
from hypothesis import strategies as st

from gicf_jobs.report.linking import link
from gicf_jobs.report.packing import pack_texts


@given(st.lists(st.text()))
def test_packed_texts_come_back_exactly(unpack_texts, texts):
    assert unpack_texts(*pack_texts(texts)) == texts


def test_a_large_vocabulary_comes_back_exactly(unpack_texts):
    texts = [" ".join(f"w{number}" for number in range(20_000)), "送料 w7, can't"]
    packed = pack_texts(texts)
    assert unpack_texts(*packed) == texts
    assert packed.lengths == [20_000, 7]


def test_a_module_is_linked_once_and_before_those_that_import_it():
    sources = {
        "main.js": 'import { b } from "./views/b.js";\nimport {\n  a,\n} from "./a.js";\nb(a);\n',
        "views/b.js": 'import { a } from "../a.js";\nexport function b() {}\n',
        "a.js": "export const a = 1;\nconst hidden = 2;\n",
    }
    script = link("main.js", sources.__getitem__)
    assert [line.split('"')[1] for line in script.splitlines() if line.startswith("modules")] == list(sources)[::-1]
    assert "return { a };" in script and "import" not in script and "export" not in script
