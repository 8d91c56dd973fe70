"""`slr-bench evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from slr_bench.cli.composing import compose
from slr_bench.cli.overrides import key_of, shareable_command, take
from slr_bench.cli.train import conclude
from slr_bench.hub import hub_address, model_path
from slr_bench.runs.reusing import CHANGEABLE, Changes
from slr_bench.sweep.processes import job_context

if TYPE_CHECKING:
    from slr_bench.runs.method import Job

TRUST_FLAG = "--trust-code"
_SPREAD = ("corruption", "strength")  # one value may stand for several runs

_USAGE = f"""usage: slr-bench evaluate run=RUN [{TRUST_FLAG}] OVERRIDES

RUN is a run's folder, an exported folder, hf://OWNER/NAME, or one of Slovo's released ONNX files.
{TRUST_FLAG} imports the code that someone else's run names.
corruption=all scores it on spoilt clips, embeddings=true saves and maps its features, and
retrieval=true ranks the signs by their nearest training clip.
These may be overridden: {CHANGEABLE}"""


def evaluate(arguments: Sequence[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(_USAGE)
        return 0
    run, rest = take([word for word in arguments if word != TRUST_FLAG], "run", "FOLDER (of a run)")
    return conclude(evaluate_jobs(Path(run), rest, trust_code=TRUST_FLAG in arguments))


def evaluate_jobs(run: Path, arguments: Sequence[str], *, trust_code: bool) -> list["Job"]:
    job_context()  # its imports run beside ours
    from slr_bench.runs.evaluating import evaluation_of, stored_task
    from slr_bench.runs.method import Once
    from slr_bench.runs.planning import Order, plan_jobs
    from slr_bench.sweep.devices import check_devices
    from slr_bench.sweep.halving import run_sweep

    path, once, orders = model_path(run).absolute(), Once(), []
    named = f"run={hub_address(run) or 'RUN'}"
    # The run's task brings the keys that may be overridden, such as task.beam.
    for job in compose([f"task={stored_task(path)}", *arguments]):
        overrides = job.overrides[1:]
        keys = [key_of(word) for word in overrides if not word.startswith("-")]
        method = evaluation_of(path, Changes(job.config, keys, trust_code), once)
        others = [word for word in overrides if key_of(word) not in _SPREAD]
        for variant in method.variants():
            own = [f"{key}={value}" for key in _SPREAD if (value := getattr(variant.settings, key))]
            orders.append(Order(variant, shareable_command("evaluate", [named, *others, *own])))
    check_devices(order.method.settings.trainer.device for order in orders)
    jobs = plan_jobs(orders, once)
    run_sweep(jobs)
    return jobs
