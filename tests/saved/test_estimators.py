"""Every estimator survives a file, and the files of every format version still open."""

import json
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import ergode
from ergode.core.runtime.saved import Saveable, versions

HERE = Path(__file__).parent
SAMPLES, SCRIPT = runpy.run_path(HERE / "samples.py")["SAMPLES"], runpy.run_path(HERE / "write.py")
CURRENT = HERE / f"v{versions.VERSION}"
ADVICE = "See 'Changing what a saved model stores' in docs/architecture.md."


@pytest.mark.parametrize("name", SAMPLES)
def test_a_loaded_model_answers_and_learns_bit_for_bit(name, tmp_path):
    sample, path = SAMPLES[name], tmp_path / "model.ergode"
    model = sample.fit()
    # Before and after the questions, which fill caches.
    for _ in range(2):
        model.save(path)
        loaded = ergode.load(path)
        assert type(loaded) is type(model) and repr(loaded) == repr(model)
        assert sample.ask(loaded).tobytes() == sample.ask(model).tobytes()
    if sample.grow:
        before = sample.ask(model).tobytes()
        sample.grow(loaded).save(path)
        assert sample.ask(ergode.load(path)).tobytes() == sample.ask(sample.grow(model)).tobytes() != before


def test_every_public_estimator_is_among_the_samples():
    packages = [import_module(f"ergode.{field}") for field in SCRIPT["FIELDS"]]
    public = [getattr(package, name) for package in packages for name in package.__all__]
    estimators = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert all(issubclass(kind, Saveable) for kind in estimators), ADVICE
    assert {type(ergode.load(path)) for path in CURRENT.glob("*.ergode")} == estimators, ADVICE


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.ergode")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_a_file_of_any_version_gives_the_answers_that_it_gave(path):
    sample, model = SAMPLES[path.stem], ergode.load(path)
    np.testing.assert_allclose(sample.ask(model), np.load(path.with_suffix(".npy")), rtol=1e-4, atol=1e-7)
    if sample.grow and path.parent != CURRENT:
        assert np.isfinite(sample.ask(sample.grow(model))).all()


def test_stored_fields_change_only_with_the_format_version():
    today = {name: SCRIPT["stored_fields"](versions.named(name)) for name in versions.places()}
    assert today == json.loads((CURRENT / "fields.json").read_bytes()), ADVICE
    assert all(versions.place_of(versions.named(name)) == at for name, at in versions.places().items()), (
        ADVICE
    )


def test_every_earlier_version_has_its_files_and_its_migration():
    assert sorted(versions.MIGRATIONS) == list(range(1, versions.VERSION))
    assert all(any(HERE.glob(f"v{version}/*.ergode")) for version in range(1, versions.VERSION + 1))
