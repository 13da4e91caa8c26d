"""What `verify` works out without torch: its cases, the boundaries of failures, and the mistakes in a manifest."""

import itertools
import random

import pytest
from support.kernels import project
from support.tools import PROJECT, refusal

from ixprobe import InputError, profiles
from ixprobe.analysis.binding.manifest import read_manifest
from ixprobe.analysis.binding.verification import boundaries, cases, forms, operations, plan


@pytest.mark.parametrize("name", operations.built_in_names())
def test_every_value_of_every_size_is_tried_in_every_dtype(name):
    operation = operations.built_in(name)
    chosen = cases.choose_cases(operation, {})
    for (key, values), dtype in itertools.product(operation.axes.items(), operation.axes["dtype"]):
        tried = {case[key] for case in chosen if case["dtype"] == dtype}
        assert key == "dtype" or (len(values) > 1 and tried >= set(values)), key
    assert all(map(cases.is_possible, chosen))


@pytest.mark.parametrize("seed", range(20))
def test_rules_cover_each_failure_and_no_success(seed):
    chosen = cases.choose_cases(operations.built_in("linear"), {})
    random.Random(seed).shuffle(chosen)
    failed, passed = chosen[: seed + 1], chosen[seed + 1 :]
    rules = boundaries.failing_rules(passed, failed)
    assert [case for case in chosen if any(boundaries.holds(rule, case) for rule in rules)] == failed


@pytest.mark.parametrize("seed", range(5))
def test_an_argument_list_parses_or_is_refused(seed):
    operation, generator = operations.built_in("rms_norm"), random.Random(seed)
    words = [
        "x",
        "weight",
        "out",
        "eps",
        "eps=",
        ",",
        ", ",
        "(",
        ")",
        "*",
        "1.0",
        "None",
        "'a'",
        ".",
        "\0",
        "open",
        " ",
    ]
    for _ in range(500):
        try:
            parsed = forms.parse_arguments("".join(generator.choices(words, k=generator.randrange(7))), operation)
        except InputError:
            continue
        assert forms.parse_arguments(forms.spelled(parsed), operation) == parsed


def test_without_an_exact_rule_the_failures_are_told_by_what_they_share():
    cases = [{"dtype": dtype, "tokens": tokens} for dtype in ("float16", "bfloat16") for tokens in range(1, 12)]
    failed = [case for case in cases if case["dtype"] == "float16" and case["tokens"] in (1, 3, 4, 8, 11)]
    words = boundaries.describe([case for case in cases if case not in failed], failed, "wrong")
    assert words == "wrong on 5 of 22 cases, and only where dtype is float16"


def test_the_profiles_forms_fit_their_operations_and_the_example_has_one_for_each_kernel():
    for form in profiles.kernel_forms():
        assert forms.parse_arguments(form.call, operations.built_in(form.operation))
    planned = plan.plan_manifest(read_manifest(PROJECT / "examples/corex/kernels.yaml"))
    assert all(kernel.operation for kernel in planned.values())


@pytest.mark.parametrize(
    ("keys", "call", "where", "words"),
    [
        ({"operation": "rms_nrom"}, None, "kernels.yaml:5", "rms_norm"),
        ({"operation": "absent.py:op"}, None, "kernels.yaml:5", "no such file"),
        ({"operation": "broken.py:op"}, None, "broken.py:2", "not valid Python"),
        ({"operation": "mine.py:op"}, None, "mine.py:1", "inputs"),
        ({"cases": {"hiden": 8}}, None, "kernels.yaml:5", "hidden"),
        ({"cases": {"tokens": 0}}, None, "kernels.yaml:5", "whole number"),
        ({"cases": {"dtype": "float8"}}, None, "kernels.yaml:5", "float8"),
        ({}, "x, wieght", "kernels.yaml:8", "weight"),
        ({}, "__import__('os').remove('x')", "kernels.yaml:8", "no name or plain value"),
        ({}, "mine.py:absent", "kernels.yaml:8", "no function absent"),
    ],
)
def test_a_mistake_is_told_with_its_line_before_anything_runs(keys, call, where, words):
    candidate = {"python": "a.b", **({"call": call} if call else {})}
    files = {"mine.py": "def op(x): ...\n", "broken.py": "CASES = {}\ndef op(:\n"}
    manifest = project({"rms_norm": {**keys, "candidates": [candidate]}}, files)
    message = refusal("verify", manifest, "--python", "/no/such/python")
    assert where in message and words in message


def test_a_file_of_the_user_is_not_overwritten():
    manifest = project({"rms_norm": {"candidates": [{"fallback": "a", "call": "reference"}]}})
    assert "did not write it" in refusal("verify", manifest, "-o", manifest)
