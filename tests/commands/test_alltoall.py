import csv
import random

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from support.tools import ask, cli, refusal, shared, write_files

import ixprobe
from ixprobe.commands.alltoall.tables import Tables, TableSource

pytestmark = pytest.mark.slow

HEADER = "kernel_source,op_name,moe_dtype,num_tokens,hidden_size,topk,num_experts,moe_ep_size,latency\n"
TABLE = (
    HEADER
    + "NVLinkOneSided,alltoall_dispatch,fp8,10,64,2,8,8,1.0\nNVLinkOneSided,alltoall_dispatch,fp8,20,64,2,8,8,3.5\n"
)
LAYER = {"op": "alltoall_dispatch", "quant": "fp8_block", "hidden_size": 64, "topk": 2, "experts": 8, "ep": 8}
FLAGS = [word for name, value in LAYER.items() for word in (f"--{name.replace('_', '-')}", value)]


@pytest.fixture(autouse=True)
def _files(tmp_path):
    write_files(tmp_path, {"t.csv": TABLE, "s.yaml": "gpu: {sm_version: 100}\nnode: {num_gpus_per_node: 4}"})


def curve(tables, *tokens):
    return [
        (each.latency_ms, each.basis)
        for each in ixprobe.alltoall(tables, system="s.yaml", tokens=tokens, **LAYER).points
    ]


def test_every_expected_row(tmp_path):
    folder = shared("alltoall")
    with (folder / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 100
    for row in rows:
        gpu = f"gpu: {{sm_version: {row['sm_version']}}}\n" * bool(row["sm_version"])
        write_files(tmp_path, {"s.yaml": f"{gpu}node: {{num_gpus_per_node: {row['gpus_per_node']}}}"})
        names = {
            "tokens": "num_tokens",
            "hidden_size": "hidden_size",
            "topk": "topk",
            "experts": "num_experts",
            "ep": "moe_ep_size",
        }
        query = {name: int(row[column]) for name, column in names.items()}
        query |= {
            "op": row["op_name"],
            "quant": row["quant"],
            "backend": row["moe_backend"] or None,
            "system": "s.yaml",
        }
        if row["expected_latency_ms"] == "invalid":
            with pytest.raises(ixprobe.InputError, match="unknown op"):
                ixprobe.alltoall(folder / row["table"], **query)
            continue
        result = ixprobe.alltoall(folder / row["table"], **query)
        assert (result.kernel, result.exit_code) == (row["expected_kernel"], row["expected_latency_ms"] == "missing"), (
            row
        )
        if not result.exit_code:
            assert result.points[0].latency_ms == pytest.approx(float(row["expected_latency_ms"]), rel=1e-12, abs=0), (
                row
            )


def test_the_curve():
    assert curve("t.csv", 5, 10, 15, 40, 0) == [
        (0.5, "extrapolated"),
        (1.0, "measured"),
        (2.25, "interpolated"),
        (7.0, "extrapolated"),
        (None, None),
    ]


def test_sources_merge_by_point_in_priority_order(tmp_path):
    write_files(tmp_path, {"more.csv": TABLE.replace(",1.0", ",9.0").replace(",20,", ",30,")})
    assert [each[0] for each in curve(["t.csv", "more.csv"], 10, 30)] == [1.0, 3.5]
    assert curve(["t.csv=DeepEP", "more.csv=DeepEP,NVLinkOneSided"], 10) == [(9.0, "measured")]
    done = cli("alltoall", "--table", "absent.csv", "--table", "t.csv", "--system", "s.yaml", "--tokens", 10, *FLAGS)
    assert done.returncode == 0 and "absent.csv does not exist" in done.stderr
    with pytest.raises(ixprobe.InputError, match="no row was accepted among 1 source"):
        curve("t.csv=", 10)


def test_loading_is_lazy_and_its_outcome_is_kept(tmp_path):
    result = ixprobe.alltoall("absent", system="s.yaml", tokens=1, backend="DeepGemm", **LAYER)
    assert (result.kernel, result.points[0].latency_ms, result.points[0].basis) == ("NotEnabled", 0.0, "disabled")
    tables = Tables([TableSource(tmp_path / "later.csv")])
    for _ in range(2):
        with pytest.raises(ixprobe.InputError, match="no table file exists"):
            tables.curves()
        write_files(tmp_path, {"later.csv": TABLE})


def test_points_take_the_key_literally():
    query = ["alltoall", "--table", "t.csv", *FLAGS, "--points", "--kernel", "NVLinkOneSided", "--nodes", 2]
    code, result = ask(*query)
    assert (code, result["nearest"][0]["quant"]) == (1, "fp8") and "quant=fp8_block" in result["missing"]
    assert [each["tokens"] for each in ask(*query, "--quant", "fp8")[1]["points"]] == [10, 20]


def test_another_device_is_warned_of():
    folder, layer = shared("alltoall"), {**LAYER, "quant": "nvfp4", "hidden_size": 7168, "topk": 8, "experts": 256}
    for system, warns in (("gb200", False), ("b200_sxm", True)):
        result = ixprobe.alltoall(
            folder / "trtllm_alltoall_perf.parquet", system=folder / f"{system}.yaml", tokens=8, **layer
        )
        assert ("measured on NVIDIA GB200" in str(result.warnings)) == warns


def test_the_machine_from_a_report(report4, sdk):
    result = ixprobe.alltoall("t.csv", report=report4, tokens=1, **LAYER)
    assert result.kernel == "NotEnabled" and "sm 0" in result.rule and "no SM version" in result.warnings[0]
    assert ixprobe.alltoall("t.csv", report=sdk(4) / "lib64/libcuinfer.so", tokens=1, **LAYER).exit_code == 3


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        "Measured in May\n\n" + HEADER.upper().replace("_", " ") + ",,,,,,,,\n" + TABLE[len(HEADER) :],
        TABLE.replace("3.5", '"3,5"').replace(",20,", ", 20.0 ,"),
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, saved):
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    assert curve("saved.csv", 15) == curve("t.csv", 15)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (TABLE.replace("latency", "latncy"), "no column latency; did you mean latncy"),
        (TABLE.replace(",3.5", ","), "bad:3: latency is empty"),
        (TABLE.replace("3.5", "3,5"), "decimal comma"),
        (TABLE.replace(",20,", ",2.000,"), "thousands separator"),
        (TABLE.replace(",20,", ",-1,"), "whole number"),
        (TABLE[:-12], "a cut row"),
        ("PAR1 and no more", "cut short or damaged"),
    ],
)
def test_bad_tables(tmp_path, text, words):
    write_files(tmp_path, {"bad": text})
    assert words in refusal("alltoall", "--table", "bad", "--system", "s.yaml", "--tokens", 1, *FLAGS)


def test_parquet_of_any_width_and_damaged(tmp_path, capfd):
    columns = {
        "op_name": Array(["alltoall_dispatch"], DataType.string()),
        "moe_dtype": Array(["fp8"], DataType.string()),
    }
    numbers = {"num_tokens": 10, "hidden_size": 64, "topk": 2, "num_experts": 8, "moe_ep_size": 8, "kernel_source": 1}
    columns |= {name: Array([value], DataType.int16()) for name, value in numbers.items()}
    write_parquet(Table.from_pydict({**columns, "latency": Array([0.5], DataType.float32())}), "t.parquet")
    query = {"system": "s.yaml", "tokens": 10, "backend": "wideep", **LAYER}
    assert ixprobe.alltoall("t.parquet", **query).points[0].latency_ms == 0.5
    rng, whole, refused = random.Random(8), (tmp_path / "t.parquet").read_bytes(), 0
    for _ in range(200):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / "t.parquet").write_bytes(data)
        try:
            ixprobe.alltoall("t.parquet", **query)
        except ixprobe.InputError:
            refused += 1
    assert refused and capfd.readouterr().err == ""


def test_unknown_op_and_quant():
    base = ["alltoall", "--table", "t.csv", "--system", "s.yaml", "--tokens", 1, *FLAGS]
    assert "did you mean alltoall_dispatch" in refusal(*base, "--op", "ALLTOALL_DISPATCH")
    assert "unknown quant" in refusal(*base, "--quant", "int3")
