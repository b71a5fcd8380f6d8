"""Runs each file of sql/ through pg_regress, and leaves its output in results/."""

import shutil

import pytest

from support import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("sql/*.sql")))
def test_output_is_as_expected(name, server, tmp_path):
    try:
        server.installation.make("installcheck", f"REGRESS={name}",
                                 f"EXTRA_REGRESS_OPTS=--outputdir={tmp_path}",
                                 env=server.client_environment())
    except RuntimeError as error:
        diffs = "".join(path.read_text() for path in tmp_path.glob("regression.diffs"))
        raise pytest.fail.Exception(diffs or str(error), pytrace=False) from None
    finally:
        shutil.copytree(tmp_path / "results", ROOT / "results", dirs_exist_ok=True)
