from urllib.request import urlopen

import pytest

pytestmark = pytest.mark.platform


def test_a_model_is_promoted_and_loaded_through_an_mlflow_2_server(processes, gicf_process, paper_model, tmp_path):
    port = processes.free_port()
    stores = ["--backend-store-uri", "sqlite:///mlflow.db", "--workers", 1, "--host", "127.0.0.1", "--port", port]
    programs = processes.fetched / "mlflow-2" / "bin"
    process = processes.start("mlflow", [programs / "mlflow", "server", *stores], {"PATH": programs})
    processes.wait_for_port(port, process)
    urlopen(f"http://127.0.0.1:{port}/health").close()  # It listens some seconds before it answers.
    server = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    (labelled := tmp_path / "labelled.txt").write_text("It is great.\t1\nIt is awful.\t0\n" * 20)

    promoted = gicf_process("promote", "--model", paper_model, "--to", "shop@best", "--sentences", labelled, env=server)
    explained = gicf_process("explain", "--model", "models:/shop@best", "It is great.", "--json", env=server)

    assert promoted.returncode == 0, promoted.stderr
    assert explained.stdout == gicf_process("explain", "--model", paper_model, "It is great.", "--json").stdout != ""
