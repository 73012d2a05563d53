"""The commands that run the pipeline: `compare`, `grade`, `judge` and `bench`."""

import re
import sys
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option
from typer import Exit as Quit

from langgraph_jury.cli.console import Exit, note, out, print_json
from langgraph_jury.cli.flags import AsJson, assignments, with_flags
from langgraph_jury.cli.methods import FOR_CASCADES, JudgeFlags
from langgraph_jury.cli.models import SystemFlags
from langgraph_jury.cli.stopping import stoppable
from langgraph_jury.errors import InputError
from langgraph_jury.runs.options import ONLY_FOR_SYSTEMS, REPORT, RUN, Options


def _text(about: str, *flags: str) -> Any:
    return Option(*flags, metavar="TEXT", help=about, rich_help_panel="One pair")


@with_flags("system", "spec", "rubric", "gate", "out", "resume", but=Options.names("grades"))
def compare(
    questions: Annotated[
        str, Argument(metavar="QUESTIONS", help="A table of questions, or a .txt with one a line.")
    ],
    asking: SystemFlags,
    judging: JudgeFlags,
    options: Options,
    as_json: AsJson = False,
) -> None:
    """Ask agents or models the same questions, and say which answers better.

    Give two or more systems, the baseline first. --model and its options are the judge's.
    """
    from langgraph_jury.cli.running import run_job
    from langgraph_jury.records.kinds import PAIRS

    run_job(PAIRS, [questions], options, judging, as_json, asking)


@with_flags(
    *("system", "spec", "rubric", "criteria", "min_pass_rate", "out", "resume"),
    but=[*Options.names("pairs"), *FOR_CASCADES],
)
def grade(
    files: Annotated[
        list[str],
        Argument(metavar="FILE", help="Questions with responses, or questions for --system."),
    ],
    asking: SystemFlags,
    judging: JudgeFlags,
    options: Options,
    as_json: AsJson = False,
) -> None:
    """Score each response from 0 to 1, and say whether it passes.

    The responses are in the files, or come from a --system, which needs no NAME=.
    """
    from langgraph_jury.cli.running import run_job
    from langgraph_jury.records.kinds import GRADES

    if asking.system and files[1:]:
        raise InputError("With --system, give one file of questions.")
    if asking.system_option and not asking.system:
        raise InputError("--system-option needs --system.")
    grading = replace(judging, grades=True)
    run_job(GRADES, files, options, grading, as_json, asking if asking.system else None)


@with_flags("spec", "method", "rubric", "out", but=[*ONLY_FOR_SYSTEMS, *Options.names(REPORT)])
def judge(
    judging: JudgeFlags,
    options: Options,
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE", help="Pairs, or two or more answer files. - is standard input."),
    ] = None,
    question: Annotated[str | None, _text("Its question.", "-q", "--question")] = None,
    response_a: Annotated[str | None, _text("Its baseline.", "-a", "--response-a")] = None,
    response_b: Annotated[str | None, _text("Its candidate.", "-b", "--response-b")] = None,
    reference: Annotated[str | None, _text("Its correct answer.", "--reference")] = None,
    as_json: AsJson = False,
) -> None:
    """Say which of two responses is better: for each pair in files, or for one.

    A run that was stopped is resumed by the same command.
    """
    texts = {"question": question, "response_a": response_a, "response_b": response_b}
    if files:
        from langgraph_jury.cli.running import run_job
        from langgraph_jury.records.kinds import PAIRS

        if {*texts.values(), reference} != {None}:
            raise InputError("Give files, or one pair with -q, -a and -b, but not both.")
        run_job(PAIRS, files, options, judging, as_json)
    if None in texts.values():
        raise InputError("Give a file of pairs, or all three of -q, -a and -b.")
    for_files = set(Options.names(RUN)) - {"seed", "encoding"}
    options.refuse(for_files, "is for files. Leave it out, or put the pair in a file.")
    raise Quit(_judge_one(texts | {"reference": reference}, judging, as_json))


def _judge_one(texts: dict[str, str | None], judging: JudgeFlags, as_json: bool) -> Exit:
    from langgraph_jury.cli.live import run_live
    from langgraph_jury.records import Pair, validated
    from langgraph_jury.report.results import show_verdict

    pair, graph = validated(Pair, texts), judging.judge()
    with stoppable(judging.model.noted()):
        row = pair.model_dump() | run_live("Judging", graph, pair.texts())
    if as_json:
        print_json(row)
    else:
        out.print(show_verdict(row))
    if row["status"] == "partial":
        note(f"Warning: the verdict is partial. {row['error']}")
    return Exit.INCOMPLETE if row["status"] == "failed" else Exit.DONE


@with_flags(
    "spec",
    "out",
    but=[
        *{*Options.names(RUN, REPORT), *ONLY_FOR_SYSTEMS} - {"out", "columns", "encoding"},
        *(*FOR_CASCADES, "calibration", "method", "rubric", "price"),
    ],
)
def bench(
    files: Annotated[list[str], Argument(metavar="FILE", help="Pairs with people's labels.")],
    variants: Annotated[
        list[str],
        Option(
            "--method",
            metavar="NAME",
            help="A method, with any settings of its own: bsm,mode=paper,scale=10. Give one or "
            "more; the others are compared with the first.",
        ),
    ],
    judging: JudgeFlags,
    options: Options,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Take a random sample of N pairs.")
    ] = None,
    part: Annotated[
        str | None, Option(metavar="tuning|test", help="Use only this half of the questions.")
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="Seeds the halves, the sample and the intervals.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Measure methods against people's labels, and against each other."""
    import asyncio

    from langgraph_jury.cli.progress import ShownProgress
    from langgraph_jury.report.markdown import as_markdown
    from langgraph_jury.runs.bench import bench_lines, folder_of, labelled_pairs, timed
    from langgraph_jury.runs.pipeline import open_job

    progress, judges, runs = ShownProgress(), {}, {}
    pairs = labelled_pairs(files, options, part, seed, progress)
    shared = (judging.set or {}) | ({"mode": judging.mode} if judging.mode else {})
    for variant in variants:
        method, *own = re.split(r",(?=\s*[\w-]+=)", variant)
        flags = JudgeFlags(
            judging.model,
            method,
            criteria=judging.criteria if method == "bsm" else None,
            panel=judging.panel if method == "widedeep" else None,
            set=shared | assignments("--method", own),
        )
        others = ["bench", options.columns or {}, options.encoding, judging.model.base_url, part]
        folder = (
            folder_of(variant, options.out)
            if options.out
            else flags.default_folder(files, pairs, others)
        )
        judges[variant] = folder, flags.judge_for(folder, "judge")
    for variant, (folder, graph) in judges.items():
        note(f"{variant}: run folder {folder}")
        opened = open_job(folder, graph, pairs, replace(options, limit=limit), progress)
        with opened as job, stoppable(job.source, folder=folder):
            runs[variant] = asyncio.run(timed(job))
    lines = bench_lines(runs, seed)
    if as_json:
        for line in lines:
            print_json(line)
    else:
        sys.stdout.write(as_markdown(lines))
    if any(line["failed"] for line in lines):
        note("Warning: failed pairs count as wrong. The same command tries them again.")
        raise Quit(Exit.INCOMPLETE)
