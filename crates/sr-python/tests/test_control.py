import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from conftest import DATA
from sr_engine import InputError, NarxRegressor, OdeRegressor, SrWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*extrapolating")


@pytest.fixture(scope="module")
def oven():
    table = pd.read_csv(DATA / "oven.csv")
    return table.assign(
        time=pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(table["time"], unit="s")
    )


def test_auto_finds_the_dead_time_and_keeps_the_step_of_timestamps(oven):
    fitted = pickle.loads(pickle.dumps(NarxRegressor(auto=True, time="time").fit(oven, "heat")))
    assert (fitted.terms_, fitted.system_.step) == (["1", "heat[t-1]", "power[t-7]"], 2.0)
    assert fitted.report_.free_run.rmse == pytest.approx(0.3, rel=0.1)
    with pytest.warns(SrWarning, match="only for a step of 2"):
        fitted.simulate(oven[::2])


def test_scipy_takes_the_state_space_and_agrees_on_the_response():
    u = np.random.default_rng(0).normal(size=200)
    y = signal.lfilter([0.1, 0, 0.4], [1, -1.2, 0.5], u)
    analysis = NarxRegressor(xlag=range(3), degree=1).fit(u, y).system_.analyse({"u": 1})
    (point,) = analysis.points
    exact = signal.freqz([0.1, 0, 0.4], [1, -1.2, 0.5], analysis.frequencies)[1]
    np.testing.assert_allclose(
        point.magnitude[0, 0] * np.exp(1j * np.radians(point.phase[0, 0])), exact
    )
    np.testing.assert_allclose([point.gain[0, 0], point.outputs["y"]], 0.5 / 0.3)
    plant = signal.StateSpace(*point.state_space, dt=analysis.step)
    np.testing.assert_allclose(signal.dlsim(plant, u)[1][:, 0], y, atol=1e-9)


def test_limits_refinement_and_a_share_are_taken(oven):
    narx = NarxRegressor(ylag=1, xlag=[7], degree=1, refine=True, limits=(None, 60))
    fitted = narx.fit(oven[["power", "heat"]], "heat", validate=0.25)
    assert fitted.simulate(oven)[7:].max() == 60
    assert "void oven_step(" in fitted.system_.export("c", name="oven", stateful=True)


def test_a_dead_time_is_fitted(oven):
    fitted = OdeRegressor(time="time", hold="power", delay={"power": (0, 30)}, degree=1).fit(oven)
    assert fitted.system_.delays["power"] == pytest.approx(12, abs=0.2)


def test_a_list_of_trajectories_of_positions_gives_the_second_order_law():
    times = [np.linspace(0, 10, rows) for rows in (200, 300)]
    positions = [size * np.cos(2 * t) for size, t in zip((1, 3), times, strict=True)]
    fitted = OdeRegressor(order=2).fit(positions, times)
    assert fitted.terms_["x_dot"] == ["x"]
    assert fitted.coef_["x_dot"] == pytest.approx([-4], rel=1e-4)
    with pytest.warns(SrWarning, match="estimated|fitted"):
        run = fitted.simulate(positions[1], times[1], fit_initial=True)
    np.testing.assert_allclose(run[:, 0], positions[1], atol=1e-3)
    with pytest.raises(InputError, match="an entry for each trajectory"):
        fitted.fit(positions, times[::-1])
