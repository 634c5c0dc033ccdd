"""Finding and loading the kernels: damaged builds, a clone beside an install, nvcc, and prebuilt CUDA."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from vluxy_jax.kernels import native
from vluxy_jax.kernels.native import card, files, libraries, nvcc

CC, CP = shutil.which("cc"), shutil.which("cp")
pytestmark = pytest.mark.skipif(sys.platform != "linux" or not CC, reason="builds small ELF libraries")

HANDLERS = " ".join(f"void vluxy_{name}() {{}}" for name in ("search", "count", "go_round", "keys", "tree"))


def compile_library(path, source, *flags):
    command = [CC, "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def can_run(*builds):
    answer = " || ".join(f'!__builtin_strcmp(name, "{build}")' for build in builds)
    return f"int vluxy_can_run(const char* name) {{ return {answer}; }}"


@pytest.fixture(scope="module")
def sound_library(tmp_path_factory):
    source = HANDLERS + can_run("avx512", "avx2", "portable")
    return compile_library(tmp_path_factory.mktemp("sound") / "sound.so", source)


@pytest.fixture
def registered(monkeypatch):
    """Forgets what was loaded, and lists the handlers that XLA would be given."""
    names = []
    monkeypatch.setattr(jax.ffi, "register_ffi_target", lambda name, *_, platform: names.append((name, platform)))
    monkeypatch.setattr(libraries, "_failures", {})
    for name in ("load", "_runnable", "instruction_sets"):
        monkeypatch.setattr(libraries, name, functools.cache(getattr(libraries, name).__wrapped__))
    return names


@pytest.fixture
def kernels(tmp_path, monkeypatch, sound_library, registered):
    """A folder of CPU builds that stands for the installed ones."""
    folder = tmp_path / "kernels"
    folder.mkdir()
    for build in (*native.CPU_BUILDS, "can_run"):
        shutil.copy(sound_library, folder / f"vluxy_{build}.so")
    monkeypatch.setattr(files, "built", lambda name: folder / name if (folder / name).exists() else None)
    return folder


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


def needs_a_newer_libstdcxx(path):
    """Links to a stand-in with a version of the future. The loader then finds the real one."""
    script = path.with_name("versions")
    script.write_text("GLIBCXX_3.4.99 { novelty; };")
    flags = ["-Wl,-soname,libstdc++.so.6", f"-Wl,--version-script={script}"]
    future = compile_library(path.with_name("future.so"), "void novelty() {}", *flags)
    compile_library(path, HANDLERS + "void novelty(); void use() { novelty(); }", future)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut_short, "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000].ljust(path.stat().st_size, b"\0")), "cut short"),
        (lambda path: path.write_bytes(b""), "too short"),
        (needs_a_newer_libstdcxx, "GLIBCXX_3.4.99"),
        (lambda path: compile_library(path, "void vluxy_search() {}"), "vluxy_count"),
    ],
    ids=["cut short", "zeros at the end", "empty", "newer libstdc++", "no symbol"],
)
def test_a_damaged_build_is_skipped_for_the_next_best(kernels, registered, damage, cause):
    damage(kernels / "vluxy_avx512.so")
    with pytest.warns(RuntimeWarning, match=f"vluxy_avx512.so cannot be loaded: .*{cause}.*pip install") as warned:
        assert libraries.instruction_sets() == libraries.instruction_sets() == ("avx2", "portable")
    assert [str(warning.message) for warning in warned] == [native.why_missing("avx512")]
    assert {name.rpartition("_")[2] for name, _ in registered} == {"avx2", "portable"}


def test_a_library_is_refused_wherever_it_is_cut(sound_library, tmp_path):
    whole = sound_library.read_bytes()
    for size in [*range(0, len(whole), 97), len(whole) - 1]:
        (tmp_path / "cut.so").write_bytes(whole[:size])
        with pytest.raises(files.BuildError):
            files.open_library(tmp_path / "cut.so", [])


def test_with_no_test_of_the_processor_only_portable_is_tried(kernels):
    cut_short(kernels / "vluxy_can_run.so")
    with pytest.warns(RuntimeWarning, match="vluxy_can_run.so cannot be loaded"):
        assert libraries.instruction_sets() == ("portable",)
    assert "vluxy_can_run.so cannot be loaded" in native.why_missing("avx2")


def test_a_build_that_the_processor_lacks_is_never_opened(kernels):
    compile_library(kernels / "vluxy_can_run.so", can_run("avx2", "portable"))
    cut_short(kernels / "vluxy_avx512.so")
    assert libraries.instruction_sets() == ("avx2", "portable")
    assert native.why_missing("avx512") == "this processor has no avx512"


def test_arm_prefers_neon_and_keeps_portable(kernels):
    compile_library(kernels / "vluxy_can_run.so", can_run("neon", "portable"))
    assert libraries.instruction_sets() == ("neon", "portable")
    assert native.why_missing("avx2") == "this processor has no avx2"


def test_a_quick_install_says_what_it_left_out_and_what_is_damaged(kernels):
    (kernels / "vluxy_avx2.so").unlink()
    (kernels / "vluxy_portable.so").unlink()
    cut_short(kernels / "vluxy_avx512.so")
    with pytest.warns(RuntimeWarning):
        assert libraries.instruction_sets() == ()
    assert "left out the portable build" in native.why_missing("portable")
    assert "cut short" in native.why_missing()


@pytest.fixture
def clone(tmp_path, monkeypatch, sound_library, registered):
    """An unbuilt clone that Python imported, and an install of the same sources in `site`."""
    for place in ("clone", "site"):
        (tmp_path / place / "vluxy_jax" / files.SOURCES / "cpu").mkdir(parents=True)
        (tmp_path / place / "vluxy_jax" / files.SOURCES / "cpu" / "handlers.cc").write_text("one")
        (tmp_path / place / "vluxy_jax" / "__init__.py").touch()
    (tmp_path / "clone" / "CMakeLists.txt").touch()
    shutil.copy(sound_library, tmp_path / "site/vluxy_jax/kernels/vluxy_portable.so")
    (tmp_path / "site/vluxy_jax-1.dist-info").mkdir()
    (tmp_path / "site/vluxy_jax-1.dist-info/METADATA").write_text("Name: vluxy-jax\nVersion: 1\n")
    monkeypatch.setattr(files, "PACKAGE", tmp_path / "clone" / "vluxy_jax")
    monkeypatch.setattr(files.resources, "files", lambda _: files.PACKAGE)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])
    return files.PACKAGE


def test_a_clone_uses_the_kernel_that_was_installed_from_it(clone):
    assert libraries.instruction_sets() == ("portable",)


def test_a_clone_refuses_a_kernel_of_other_sources(clone, tmp_path):
    (clone / files.SOURCES / "cpu" / "handlers.cc").write_text("two")
    assert libraries.instruction_sets() == ()
    why = native.why_missing()
    assert f"imported from {clone}" in why and f"{tmp_path / 'site/vluxy_jax'} was built from other sources" in why


def test_a_clone_that_was_never_installed_says_so(clone, tmp_path):
    shutil.rmtree(tmp_path / "site/vluxy_jax-1.dist-info")
    assert libraries.instruction_sets() == ()
    assert "is not installed in this Python. To build it, run `pip install .`" in native.why_missing()


def test_a_clone_installed_with_no_compiler_blames_the_compiler(clone, tmp_path):
    (tmp_path / "site/vluxy_jax/kernels/vluxy_portable.so").unlink()
    assert libraries.instruction_sets() == ()
    assert native.why_missing() == native.WHY_MISSING


class Machine:
    """A driver, cards and compilers of the test's choosing."""

    def __init__(self, folder, library):
        self.folder, self.library = folder, library
        self.driver, self.cards = (13, 0), (90,)

    def add_nvcc(self, toolkit, release="13.0", targets="75 80 90", compiles=None):
        path = self.folder / toolkit / "bin" / "nvcc"
        path.parent.mkdir(parents=True, exist_ok=True)
        compiles = compiles or f'{CP} "{self.library}" "$output"'
        path.write_text(f"""#!/bin/sh
case $1 in
  --version) echo "Cuda compilation tools, release {release}, V{release}.88" ;;
  --list-gpu-code) printf 'sm_%s\\n' {targets} ;;
  *) echo "$0 $*" >>"{self.folder}/log"; for output; do :; done; {compiles} ;;
esac
""")
        path.chmod(0o755)
        return path

    def compilations(self):
        log = self.folder / "log"
        return log.read_text().splitlines() if log.exists() else []

    def cached(self):
        return sorted((self.folder / "cache").glob("vluxy_jax/*"))

    def load(self):
        """As a new process would."""
        return libraries.load.__wrapped__(native.CUDA)


@pytest.fixture
def machine(tmp_path, monkeypatch, sound_library, kernels):
    machine = Machine(tmp_path, sound_library)
    monkeypatch.setattr(card, "driver", lambda: machine.driver)
    monkeypatch.setattr(card, "capabilities", lambda: machine.cards)
    monkeypatch.setattr(nvcc, "_TOOLKIT", tmp_path / "usual")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])
    monkeypatch.setenv("PATH", str(tmp_path / "path/bin"))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CUDA_PATH", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return machine


def test_pips_nvcc_comes_first(machine):
    paths = [machine.add_nvcc(toolkit) for toolkit in ("site/nvidia/cu13", "home", "path", "usual")]
    assert nvcc.find() == paths


def test_a_link_to_nvcc_is_followed(machine, tmp_path):
    real = machine.add_nvcc("usual")
    (tmp_path / "path/bin").mkdir(parents=True)
    (tmp_path / "path/bin/nvcc").symlink_to(real)
    assert nvcc.find() == [real]
    real.rename(real.with_name("ccache"))
    real.symlink_to("ccache")
    assert nvcc.find() == [tmp_path / "path/bin/nvcc", real]


def test_the_kernel_is_compiled_once_and_kept(machine, registered, caplog):
    machine.add_nvcc("path")
    assert machine.load() and machine.load()
    (command,) = machine.compilations()
    assert "code=[sm_90,compute_90]" in command and "--fmad=false" in command
    assert len(machine.cached()) == 1
    assert caplog.text.count("compiling its CUDA kernel") == 1
    assert ("vluxy_search_cuda", "CUDA") in registered


def test_a_new_card_compiler_or_source_compiles_again(machine, monkeypatch):
    machine.add_nvcc("path")
    assert machine.load()
    machine.cards = (86, 120)
    assert machine.load()
    assert "[sm_80,compute_80]" in machine.compilations()[1] and "[sm_90,compute_90]" in machine.compilations()[1]
    machine.add_nvcc("path", release="13.1")
    assert machine.load()
    monkeypatch.setattr(files, "digest_of_sources", lambda _: "edited")
    assert machine.load()
    assert len(machine.compilations()) == len(machine.cached()) == 4


def test_a_damaged_cache_is_replaced(machine, sound_library):
    machine.add_nvcc("path")
    assert machine.load()
    (cached,) = machine.cached()
    cached.unlink()  # The first is still mapped.
    cached.write_bytes(sound_library.read_bytes()[:5000])
    assert machine.load()
    assert cached.read_bytes() == sound_library.read_bytes()


def test_a_cache_that_cannot_be_written_is_done_without(machine, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    machine.add_nvcc("path")
    assert machine.load()
    assert "set XDG_CACHE_HOME" in caplog.text


def test_an_nvcc_that_is_too_new_or_fails_gives_way_to_the_next(machine):
    machine.driver = (12, 4)
    machine.add_nvcc("site/nvidia/cu13")
    tried = [machine.add_nvcc("home", "12.2", compiles="exit 1"), machine.add_nvcc("path", "12.8")]
    assert machine.load()
    assert [Path(command.split()[0]) for command in machine.compilations()] == tried


@pytest.mark.parametrize(
    ("compiler", "driver", "cards", "cause", "remedy"),
    [
        (None, (13, 0), (90,), "no nvcc was found", ".[cuda]"),
        (None, (12, 4), (90,), "no nvcc was found", "CUDA 12 toolkit"),
        ({"release": "11.8"}, (13, 0), (90,), "is older than CUDA 12.0", ".[cuda]"),
        ({}, (12, 4), (90,), "is of CUDA 13.0, and the driver knows only 12.4", "CUDA 12 toolkit"),
        ({}, (13, 0), (70,), "no longer compiles for an sm_70 card", "CUDA 12 toolkit"),
        ({"release": "12.8"}, (12, 8), (61,), "needs a Volta card or later", "backend='xla'"),
        ({"compiles": "echo 'error: g++ 99'; echo gave up; exit 1"}, (13, 0), (90,), "failed: error: g++ 99", "g++"),
        ({"compiles": 'echo junk >"$output"'}, (13, 0), (90,), "cannot be loaded", ".[cuda]"),
    ],
)
def test_no_kernel_comes_with_a_cause_and_a_remedy(machine, registered, compiler, driver, cards, cause, remedy):
    machine.driver, machine.cards = driver, cards
    if compiler is not None:
        machine.add_nvcc("path", **compiler)
    assert machine.load() is None
    assert remedy in native.why_missing(native.CUDA).partition(cause)[2]
    assert machine.cached() == registered == []


RELEASE = "75-real;80-real;86-real;90-real;100-real;120"


def prebuild(kernels, library, version, architectures):
    (kernels / "vluxy_cuda.json").write_text(json.dumps({"nvcc": version, "architectures": architectures}))
    return Path(shutil.copy(library, kernels / "vluxy_cuda.so"))


@pytest.mark.parametrize(
    ("version", "architectures", "driver", "cards", "refusal"),
    [
        ("12.8.93", RELEASE, (12, 0), (75, 80, 86, 89, 90, 100, 103, 120, 121), None),
        ("12.8.93", RELEASE, (13, 0), (130,), None),
        ("12.8.93", RELEASE, None, (), None),
        ("12.8.93", RELEASE, (13, 0), (70, 90), "sm_70"),
        ("12.8.93", RELEASE, (13, 0), (110,), "sm_110"),
        ("12.8.93", "80", (12, 4), (90,), "sm_90"),
        ("12.8.93", "80", (12, 8), (90,), None),
        ("12.8.93", "90-virtual", (12, 4), (90,), "sm_90"),
        ("13.0.88", RELEASE, (12, 8), (90,), "knows only 12.8"),
        ("12.8.93", "native", (12, 8), (90,), None),
    ],
)
def test_a_prebuilt_kernel_is_judged_by_its_record(machine, kernels, version, architectures, driver, cards, refusal):
    machine.driver, machine.cards = driver, cards
    prebuild(kernels, machine.library, version, architectures)
    assert (machine.load() is None) == bool(refusal)
    assert not refusal or refusal in native.why_missing(native.CUDA)


def test_a_prebuilt_kernel_is_preferred_unless_it_is_damaged(machine, kernels):
    machine.add_nvcc("path")
    path = prebuild(kernels, machine.library, "12.8.93", RELEASE)
    cut_short(path)
    with pytest.warns(RuntimeWarning, match="cut short. A kernel compiled on this machine is used"):
        assert machine.load()
    shutil.copy(machine.library, path)
    assert machine.load()._name == str(path)
