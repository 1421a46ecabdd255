import subprocess
import sys

import pytest

pytestmark = pytest.mark.platform


def test_gloo_is_given_the_interface_by_which_spark_knows_the_executor():
    network = "ip link add near type veth peer name far && ip address add 10.0.0.2/24 dev far"
    asking = "from gicf_jobs.pipeline.pretrain.ddp import _interface_of; print(_interface_of('10.0.0.2'))"
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", f'{network} && exec "$@"', "sh"]
    assert subprocess.check_output([*isolated, sys.executable, "-c", asking], text=True) == "far\n"
