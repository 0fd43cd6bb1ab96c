import subprocess
import sys

import ballpass
from ballpass import codegen, hil_tests, trainer


def test_the_package_gives_the_main_functions():
    assert (ballpass.train, ballpass.predict) == (trainer.train, trainer.predict)
    assert (ballpass.load_model, ballpass.generate) == (codegen.load_model, codegen.generate)
    assert ballpass.verify is hil_tests.verify


def test_importing_it_loads_nothing_heavy():
    script = "import ballpass, sys; print(ballpass.__version__, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        ballpass.__version__,
        "False",
    ]
