import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from fcm_seg import FuzzyCMeans, InputError

torch = pytest.importorskip("torch")
FuzzyCMeansLayer = pytest.importorskip("fcm_seg.torch").FuzzyCMeansLayer
IRIS = load_iris().data


@pytest.mark.parametrize(
    "parameters", [{}, {"m": 1.1}, {"method": "gustafson-kessel"}, {"feature_weights": [3, 0, 1, 2]}]
)
def test_a_layer_gives_the_memberships_of_its_model(parameters):
    model = FuzzyCMeans(**parameters).fit(IRIS)
    layer, rows = FuzzyCMeansLayer.from_model(model), torch.tensor(IRIS, dtype=torch.float32)
    assert_allclose(layer(rows.reshape(10, 15, 4)).detach().reshape(150, 3), model.memberships_, atol=2e-5)
    assert layer.objective(rows).item() == pytest.approx(model.objective_, rel=1e-5)


def test_a_checkpoint_loads_into_a_new_layer():
    saved = FuzzyCMeansLayer.from_model(FuzzyCMeans(m=1.5, method="gustafson-kessel").fit(IRIS))
    loaded, rows = FuzzyCMeansLayer(3, 4, m=1.5), torch.tensor(IRIS, dtype=torch.float32)
    loaded.load_state_dict(saved.state_dict())
    assert torch.equal(loaded(rows), saved(rows))


@pytest.mark.parametrize("m", [1.2, 2, 2.5])
def test_gradients_are_right_with_a_point_on_a_centre(m):
    torch.manual_seed(0)
    layer = FuzzyCMeansLayer(3, 4, m, dtype=torch.float64)
    centres = layer.centres.detach().clone().requires_grad_()
    points = torch.cat([torch.randn(5, 4, dtype=torch.float64), centres[:1].detach()]).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x, centres: torch.func.functional_call(layer, {"centres": centres}, x), (points, centres)
    )


def test_training_finds_the_centres_of_the_solver():
    torch.manual_seed(0)
    layer, rows = FuzzyCMeansLayer(3, 4, dtype=torch.float64), torch.tensor(IRIS - IRIS.mean(axis=0))
    for _ in range(300):
        (gradient,) = torch.autograd.grad(layer.objective(rows), layer.centres)
        layer.centres.data -= 0.005 * gradient
    assert layer.objective(rows).item() == pytest.approx(60.50571, abs=1e-3)


def test_what_a_layer_cannot_be_is_refused():
    with pytest.raises(InputError, match="above 1"):
        FuzzyCMeansLayer(3, 4, m=1)
    with pytest.raises(InputError, match="Gustafson-Kessel"):
        FuzzyCMeansLayer.from_model(FuzzyCMeans(method="kernel").fit(IRIS))
