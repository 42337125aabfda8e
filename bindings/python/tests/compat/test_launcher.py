"""The import hook and `python -m pcproc.compat`, in real processes."""

import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import pcproc
from pcproc.compat import _hook
from pcproc.compat._table import MODULES, Extension, Module

PROJECT = Path(__file__).parents[4]
COMPAT = ("-m", "pcproc.compat")
# Says which file a module would come from, without the seconds that importing PyTorch takes.
WHERE = """
import importlib.util

def is_ours(name):
    spec = importlib.util.find_spec(name)
    return spec is not None and "compat" in (spec.origin or "").split("/")[-4:]
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder of these files, where `site` holds what is installed."""

    def run(*arguments, files={}, code=0):  # noqa: B006
        for name, text in {"site/where.py": WHERE, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        path = os.pathsep.join([str(tmp_path / "site"), str(Path(pcproc.__file__).parents[1])])
        environment = {key: value for key, value in os.environ.items() if key != _hook.ANNOUNCED}
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**environment, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stderr
        return done

    return run


def test_a_script_runs_as_under_python_itself(python):
    script = """
        import sys
        print(__name__, __file__, sys.argv, sys.path, sys.flags.optimize)
        print(sys.stdout.write_through, "numpy" in sys.modules)
        sys.exit(7)
    """
    arguments, files = ["my tools/train.py", "--list", "-m", "a b"], {"my tools/train.py": script}
    plain = python("-O", "-u", *arguments, files=files, code=7)
    ours = python("-O", "-u", *COMPAT, *arguments, code=7)
    assert (ours.stdout, ours.stderr) == (plain.stdout, "")


def test_a_module_runs_with_its_arguments(python):
    files = {"tools/train.py": "import sys, where; print(__name__, sys.argv[1:], where.is_ours('chamfer'))"}
    assert python(*COMPAT, "-m", "tools.train", "-h", files=files).stdout == "__main__ ['-h'] True\n"


def test_nothing_changes_for_a_program_that_does_not_ask(python):
    code = """if True:
        import os, sys, where
        before = dict(os.environ), list(sys.meta_path)
        import pcproc.compat
        print(before == (dict(os.environ), sys.meta_path), where.is_ours("chamfer"), "torch" in sys.modules)
    """
    assert python("-c", code).stdout == "True False False\n"


@pytest.mark.parametrize("asks", ["by the command", "by a call"])
def test_children_and_workers_get_the_stand_ins(python, asks):
    script = """
        import multiprocessing, subprocess, sys, where
        if __name__ == "__main__":
            if sys.argv[1] == "by a call":
                import pcproc.compat
                pcproc.compat.install()
                pcproc.compat.install()
            for method in ("spawn", "forkserver", "fork"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.apply(where.is_ours, ("chamfer",)), method
            subprocess.run([sys.executable, "-c", "import where; print(where.is_ours('chamfer'))"], cwd="/")
    """
    launcher = COMPAT if asks == "by the command" else ()
    assert python(*launcher, "train.py", asks, files={"train.py": script}).stdout == "True\n"


def test_the_ranks_of_torchrun_get_the_stand_ins(python):
    pytest.importorskip("torch.distributed.run")
    files = {
        "train.py": "import os, where; open('rank' + os.environ['RANK'], 'w').write(str(where.is_ours('chamfer')))"
    }
    python(*COMPAT, "-m", "torch.distributed.run", "--standalone", "--nproc_per_node=2", "train.py", files=files)
    assert python("-c", "print(open('rank0').read(), open('rank1').read())").stdout == "True True\n"


def test_the_users_own_sitecustomize_still_runs_once(python):
    files = {"site/sitecustomize.py": "MINE = 1; print('customized')"}
    code = "import sitecustomize, where; print(sitecustomize.MINE, where.is_ours('chamfer'))"
    # Once in the launcher, and once in the program.
    assert python(*COMPAT, "-c", code, files=files).stdout == "customized\ncustomized\n1 True\n"
    broken = python(
        *COMPAT, "-c", "import where; print(where.is_ours('chamfer'))", files={"site/sitecustomize.py": "1/0"}
    )
    assert broken.stdout == "True\n" and "ZeroDivisionError" in broken.stderr


def test_broken_builds_are_replaced_and_that_is_said_once(python):
    script = """
        import subprocess, sys
        import pointnet2_ops.pointnet2_utils, pointnet2_ops._ext, chamfer, gridding
        from pointnet2 import _ext, MINE
        assert chamfer.forward and gridding.forward and _ext.cylinder_query
        subprocess.run([sys.executable, "-c", "import chamfer"], check=True)
    """
    files = {
        "site/pointnet2_ops/__init__.py": "raise RuntimeError('no kernel image is available')",
        "site/chamfer.so": "not a library",
        "site/gridding.py": "",
        "pointnet2/__init__.py": "MINE = 1",
        "pointnet2/_ext.so": "not a library",
        "train.py": script,
    }
    said = [line for line in python(*COMPAT, "train.py", files=files).stderr.splitlines() if "pcproc:" in line]
    assert len(said) == 3 and said[0] == "pcproc: standing in for pointnet2_ops"


def test_a_programs_own_files_keep_their_names(python):
    script = """
        import sys, where
        sys.path.append("utils")
        import chamfer, visibility, pointnet2
        print(chamfer.MINE, visibility.MINE, pointnet2.MINE, where.is_ours("gridding"))
    """
    own = dict.fromkeys(["chamfer.py", "utils/visibility.py", "utils/pointnet2.py"], "MINE = 1")
    files = {**own, "gridding/setup.py": "", "train.py": script}
    assert python(*COMPAT, "train.py", files=files).stdout == "1 1 1 True\n"


def test_an_original_that_came_first_is_replaced_with_a_warning(python):
    code = "import knn_cuda.inner, pcproc.compat, sys, where; pcproc.compat.install()\n"
    code += "print(where.is_ours('knn_cuda'), 'knn_cuda.inner' in sys.modules)"
    done = python("-c", code, files={"site/knn_cuda/__init__.py": "", "site/knn_cuda/inner.py": ""})
    assert done.stdout == "True False\n" and "knn_cuda was imported before" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (COMPAT, "name a script"),
        ((*COMPAT, "-m"), "needs an argument"),
        ((*COMPAT, "train.py"), "no file train.py"),
        ((*COMPAT, "--lst"), "unknown option --lst"),
    ],
)
def test_a_wrong_command_line_is_explained(python, arguments, cause):
    said = python(*arguments, code=2).stderr
    assert cause in said and "usage:" in said


def test_the_list_and_the_docs_name_everything(python):
    listed, page = python(*COMPAT, "--list").stdout, (PROJECT / "docs/compat.md").read_text()
    for name, (_, row) in MODULES.items():
        assert f"  {name}\n" in listed and name.rpartition(".")[2] in page
        assert all(function in listed and f"`{function}`" in page for function in row.not_covered), name


def test_the_doctor_knows_the_same_modules():
    rows = [row for _, row in MODULES.values() if not row.only_if_missing]
    expected = [row.name if row.source.endswith(".py") else row.name + ".*" for row in rows]
    assert sorted((PROJECT / "src/doctor/stand_ins.txt").read_text().split()) == sorted(expected)


@pytest.mark.parametrize("name", MODULES)
def test_every_module_imports_under_its_own_name(name):
    assert importlib.import_module(name).__name__ == name


def test_a_function_that_is_not_covered_imports_and_says_so_when_called(monkeypatch):
    row = Module("partial_extension", "pointnet2_ops/_version.py", not_covered=("convolve",))
    monkeypatch.setitem(MODULES, row.name, (Extension("a test", (row,)), row))
    from partial_extension import convolve

    with pytest.raises(NotImplementedError, match="partial_extension does not cover convolve"):
        convolve(1, size=2)
