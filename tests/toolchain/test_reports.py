"""What the plugin tells its users: errors for editors, its log and its dumps."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from project import ENERGY, EXPORT, ProjectTest, messages

from build_system.suites import filetests

SWITCHES = ("AUTODIFF_DUMP", "AUTODIFF_FORCE_GENERAL", "AUTODIFF_LOG", "AUTODIFF_REPORT")
LOCKED = """\
static SCRATCH: std::sync::Mutex<f64> = std::sync::Mutex::new(0.0);

fn square(x: &f64) -> f64 {
    *SCRATCH.lock().unwrap() = *x;
    x * *SCRATCH.lock().unwrap()
}

fn main() {
    MORE
    println!("{}", autodiff::grad(square, &3.0));
}
"""
TWO_FAILURES = """\
unsafe extern "C" {
    safe fn bessel_k(r: f64) -> f64;
}

fn matern(r: f64) -> f64 {
    r * bessel_k(r)
}

#[autodiff::autodiff(d_loss, Reverse, Active, Active)]
fn loss(x: f64) -> f64 {
    matern(x) + 1.0
}

#[autodiff::autodiff(d_own, Forward, Dual, Dual)]
fn own(x: f64) -> f64 {
    if x > 1.0 { d_own(x - 1.0, 1.0).1 * x } else { x * x }
}

fn main() {
    let x = std::hint::black_box(2.5);
    println!("{:?} {:?}", d_own(x, 1.0), d_loss(x, 1.0));
}
"""


REGISTRY = """\
use std::collections::HashMap;

type Term = Box<dyn Fn(f64) -> f64>;

#[autodiff::autodiff(d_total, Reverse, Active, Const, Active)]
fn total(x: f64, _given: &Term) -> f64 {
    let mut terms: HashMap<u32, Term> = HashMap::new();
    for k in 0..40 {
        terms.insert(k, if k % 2 == 0 { Box::new(|x| x * x) } else { Box::new(|x| 3.0 * x) });
    }
    (0..40).map(|k| terms[&k](x)).sum::<f64>() + 0.0
}

fn main() {
    let given: Term = std::hint::black_box(Box::new(|x| x));
    println!("{:?}", d_total(2.0, &given, 1.0));
}
"""

COSTS = """\
#[autodiff::autodiff(d_cost, Reverse, Duplicated, Const, Active)]
fn cost(x: &[f64], steps: usize) -> f64 {
    let mut y = x[0];
    for _ in 0..steps {
        y = (y * x[1]).exp().recip();
    }
    let mut mixed = vec![(0.0, 0.0_f32); steps];
    for i in 0..steps {
        mixed[i] = (y * x[i % 2], x[0] as f32);
    }
    let mut total = 0.0;
    for i in 0..steps {
        total += mixed[i * i % steps].0 * f64::from(mixed[i].1);
    }
    total
}

fn main() {
    d_cost(&[0.5, 0.7], &mut [0.0; 2], std::hint::black_box(10), 1.0);
}
"""
LAYERS = """\
#[autodiff::autodiff(d_cost, Reverse, Duplicated, Const, Active)]
fn cost(x: &[f64], rounds: usize) -> f64 {
    let layer = |signal: Vec<f64>, _| {
        let respond = |row: &[f64]| {
            let product = signal.iter().zip(row).map(|(s, w)| s * w).sum::<f64>();
            product.exp()
        };
        x.chunks_exact(signal.len()).map(respond).collect()
    };
    (0..rounds).fold(x[..x.len().isqrt()].to_vec(), layer)[0]
}

fn main() {
    d_cost(std::hint::black_box(&[0.1; 9]), &mut [0.0; 9], std::hint::black_box(3), 1.0);
}
"""
# A call that breaks the contract between the library and the engine.
MALFORMED = """\
unsafe extern "C" {
    #[link_name = "__autodiff_v1_replay__build_with_cargo_+enzyme"]
    fn replay(closure: *const u8, record: *const u8, step: usize, next: usize, state: usize);
}

#[autodiff::autodiff(df, Reverse, Active, Active)]
fn f(x: f64) -> f64 {
    unsafe { replay(std::ptr::null(), std::ptr::null(), std::hint::black_box(0), 0, 0) };
    x
}

fn main() {
    df(1.0, 1.0);
}
"""
# Between them these ask the host every kind of question, in every kind of request.
VARIED = """\
use autodiff::{autodiff, grad, hessian, vjp};

#[autodiff(d_cost, Forward, 4, Dual, Dual)]
fn cost(x: &[f64]) -> f64 {
    let k = x[0];
    let steps: Vec<Box<dyn Fn(f64) -> f64>> = vec![Box::new(f64::sin), Box::new(move |t| t * k)];
    let label = format!("{:.2}", x[1]);
    let bits = f64::from_bits(x[1].to_bits() ^ std::hint::black_box(0));
    steps.iter().fold(bits, |t, step| step(t)) * label.len() as f64
}

fn main() {
    let x = &[1.0, 2.0][..];
    println!("{:?}", d_cost(x, x, x, x, x));
    println!("{:?} {:?}", grad(cost, x), vjp(cost, x).1(&1.0));
    println!("{:?}", hessian(|x: &[f64]| x[0].powi(3) * x[1], x));
}
"""


def underlined(source: str, span: dict[str, Any]) -> str:
    return source.encode()[span["byte_start"] : span["byte_end"]].decode()


class Reports(ProjectTest):
    def test_all_failures_in_one_build(self) -> None:
        self.package({"src/main.rs": TWO_FAILURES})
        for profile in ("dev", "release"):
            with self.subTest(profile):
                options = ("--profile", profile, "--message-format=json")
                errors = messages(self.refuse("cargo", "+enzyme", "build", *options))
                calls = [underlined(TWO_FAILURES, error["spans"][0]) for error in errors]
                self.assertEqual(calls, ["bessel_k(r)", "d_own(x - 1.0, 1.0)"])
                for error, name in zip(errors, ["bessel_k", "d_own"], strict=True):
                    self.assertRegex(error["message"], f"^cannot differentiate .*`{name}`")
                self.assertRegex(errors[0]["rendered"], r"from `d_loss` through .*loss`, .*matern`")

    def test_error_underlines_the_call_after_crlf_and_accents(self) -> None:
        source = TWO_FAILURES.replace("r * bessel_k(r)", "let ξ = r;\n    ξ * bessel_k(ξ)")
        source = f"// Déjà vu.\n{source}".replace("\n", "\r\n")
        self.package({"src/main.rs": source})
        done = self.refuse("cargo", "+enzyme", "build", "--message-format=json")
        span = messages(done)[0]["spans"][0]
        self.assertEqual(underlined(source, span), "bessel_k(ξ)")
        self.assertEqual((span["line_start"], span["column_start"]), (8, 9))

    def test_an_internal_failure_says_so_and_leaves_a_reproducer(self) -> None:
        self.package({"src/main.rs": MALFORMED})
        [error] = messages(self.refuse("cargo", "+enzyme", "build", "--message-format=json"))[:1]
        self.assertEqual(
            error["message"], "cannot differentiate `f`: internal failure of the autodiff engine"
        )
        self.assertEqual(error["spans"][0]["line_start"], 6)
        plea = "this is a bug in the toolchain, not in your code: please report it"
        [path] = re.findall(f"^{plea}, with the reproducer (.*)$", error["children"][-1]["message"])
        self.assertIn("call replay", Path(path).read_text())
        replayed = self.refuse(filetests.build(), path).stderr
        self.assertIn("the engine panics: the step of a replay is not a constant", replayed)
        Path(path).unlink()

    def test_report_says_what_each_line_costs(self) -> None:
        self.package({"src/main.rs": COSTS})
        folder = self.scratch / "report"
        self.cargo("build", env={"AUTODIFF_REPORT": str(folder)})
        report = json.loads((folder / "d_cost.json").read_text())
        self.assertEqual((report["function"], report["mode"]), ("cost", "reverse"))
        lines = {line["line"]: line for line in report["lines"]}
        self.assertIn(lines[5]["taped_bytes"], (8, 16))
        self.assertEqual([number for number, line in lines.items() if line["fused"]], [12])
        self.assertEqual((lines[5]["general"], lines[13]["general"]), ([], ["tickets"]))
        text = (folder / "d_cost.txt").read_text()
        self.assertIn("src/main.rs:12: fused loop", text)
        memory, tape = report["costs"]
        self.assertRegex(memory["what"], r"memory from src/main.rs:7 .* at src/main.rs:13, in a")
        self.assertIn("mixes `f32` and `f64`", memory["why"])
        self.assertRegex(tape["what"], r"tape grows by \d+ bytes at src/main.rs:[589], in a loop")
        self.assertEqual(text.splitlines()[1], f"  costs most: {memory['what']}")
        self.assertIn(text, self.cargo("build", env={"AUTODIFF_REPORT": "1"}).stderr)

    def test_a_vector_that_is_only_read_once_made_stays_off_the_tape(self) -> None:
        self.package({"src/main.rs": LAYERS})
        report = self.cargo("build", env={"AUTODIFF_REPORT": "1"}).stderr
        self.assertIn("src/main.rs:6: tapes", report)
        self.assertNotIn("src/main.rs:5: tapes", report)

    def test_a_map_of_closures_leads_only_to_those_that_were_put_there(self) -> None:
        for term, slope in (("0.0", 140.0), ("_given(x)", 141.0)):
            self.package({"src/main.rs": REGISTRY.replace("+ 0.0", f"+ {term}")})
            done = self.cargo("run", env={"AUTODIFF_LOG": "debug"})
            self.assertIn(f", {slope})", done.stdout)
            self.assertEqual("may reach" in done.stderr, term != "0.0")

    def test_only_a_program_without_threads_or_foreign_code_is_alone(self) -> None:
        foreign = 'unsafe extern "C" { safe fn fork() -> i32; static stdin: *const u8; } '
        for more, doubt in (
            ("", None),
            ("std::thread::spawn(|| ()).join().unwrap();", "pthread_"),
            (foreign + 'std::hint::black_box(fork as extern "C" fn() -> i32);', "fork"),
            (foreign + "std::hint::black_box(unsafe { stdin });", "stdin"),
        ):
            self.package({"src/main.rs": LOCKED.replace("MORE", more)})
            done = self.cargo("run", env={"AUTODIFF_LOG": "debug"})
            self.assertEqual(done.stdout, "6\n")
            found = re.findall(r"`(.*)` may run another thread", done.stderr)
            self.assertEqual(bool(found), doubt is not None, (more, found))
            if doubt in ("fork", "stdin"):
                self.assertEqual(found, [doubt])

    def test_log_and_dumps(self) -> None:
        self.package()
        dumps = self.scratch / "dumps"
        log = self.cargo("build", env={"AUTODIFF_LOG": "1", "AUTODIFF_DUMP": str(dumps)}).stderr
        stages = {"prepare", "lift", "analyse", "plan", "emit", "lower"}
        written = {path.suffix[1:] for path in dumps.iterdir() if path.stat().st_size}
        self.assertLessEqual(stages, written)
        for phase in ("prepare", "lift", "analyse", "emit", "lower", "finish"):
            self.assertIn(phase, log)

    def test_a_dumped_request_replays_to_the_same_derivative(self) -> None:
        self.package({"src/main.rs": VARIED})
        runner = filetests.build()
        for profile, off in (("dev", ""), ("release", "recompute")):
            dumps = self.scratch / profile
            env = {"AUTODIFF_DUMP": str(dumps), "AUTODIFF_DISABLE": off}
            self.cargo("build", "--profile", profile, env=env)
            requests = sorted(dumps.glob("*.ir"))
            self.assertGreaterEqual(len(requests), 5)
            for request in requests:
                with self.subTest(profile=profile, request=request.name):
                    replayed = self.succeed(runner, "--print", "emit", request).stdout
                    self.assertEqual(replayed, request.with_suffix(".emit").read_text())

    def test_passes_are_switched_off_and_printed_by_name(self) -> None:
        self.package()
        printing = {"AUTODIFF_PRINT_AFTER": "reload"}
        said = self.cargo("build", env=printing).stderr
        self.assertIn("; `d_energy` after reload", said)
        self.assertIn("can be loaded again", said)
        env = printing | {"AUTODIFF_DISABLE": "eager-reversal,reload"}
        said = self.cargo("build", env=env).stderr
        self.assertIn("; `d_energy` after reload", said)
        self.assertNotIn("can be loaded again", said)
        self.assert_runs(env=env)

    def test_a_pass_that_cannot_be_switched_off_is_an_error(self) -> None:
        self.package()
        for name, why in (
            ("fusion", "no pass is named `fusion`; the passes are lift, "),
            ("tape", "every derivative needs `tape`"),
        ):
            said = self.refuse("cargo", "+enzyme", "build", env={"AUTODIFF_DISABLE": name}).stderr
            self.assertIn(f"error: in `AUTODIFF_DISABLE`: {why}", said)

    def test_a_folder_that_cannot_be_written_is_a_warning(self) -> None:
        self.package()
        taken = self.scratch / "taken"
        taken.write_text("a file")
        said = self.cargo("build", env={"AUTODIFF_DUMP": str(taken)}).stderr
        self.assertIn(f"warning: cannot write to `AUTODIFF_DUMP` ({taken})", said)
        self.assertEqual(taken.read_text(), "a file")

    def test_a_changed_switch_runs_the_engine_again(self) -> None:
        self.package(manifest="[profile.dev]\nincremental = true")
        dumps = self.scratch / "back\\slash"
        env = dict.fromkeys(SWITCHES, "")

        def dump_after(**changed: str) -> bytes | None:
            """What the engine wrote, if it ran."""
            shutil.rmtree(dumps, ignore_errors=True)
            env.update(changed)
            self.assert_runs(env=env)
            return (dumps / "d_energy.emit").read_bytes() if dumps.exists() else None

        self.assertIsNone(dump_after())
        usual = dump_after(AUTODIFF_DUMP=str(dumps))
        self.assertIsNotNone(usual)
        self.assertIsNone(dump_after())
        self.assertEqual(dump_after(AUTODIFF_LOG="1"), usual)
        self.assertEqual(dump_after(AUTODIFF_REPORT="1"), usual)
        self.assertNotIn(dump_after(AUTODIFF_FORCE_GENERAL="1"), (usual, None))

    def test_a_new_switch_also_reaches_a_library_of_several_types(self) -> None:
        self.package(
            {"src/lib.rs": ENERGY + EXPORT}, manifest='[lib]\ncrate-type = ["cdylib", "rlib"]'
        )
        self.cargo("build")
        self.cargo("build", env={"AUTODIFF_DUMP": str(self.scratch / "dumps")})
        self.assertTrue((self.scratch / "dumps" / "d_energy.emit").exists())
