"""What the plugin tells its users: errors for editors, its log and its dumps."""

import shutil
from typing import Any

from project import ENERGY, EXPORT, ProjectTest, messages

SWITCHES = ("AUTODIFF_DUMP", "AUTODIFF_FORCE_GENERAL", "AUTODIFF_LOG", "AUTODIFF_REPORT")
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
        source = TWO_FAILURES.replace("r * bessel_k(r)", "let ξ = r;\n    r * bessel_k(ξ)")
        source = f"// Déjà vu.\n{source}".replace("\n", "\r\n")
        self.package({"src/main.rs": source})
        done = self.refuse("cargo", "+enzyme", "build", "--message-format=json")
        span = messages(done)[0]["spans"][0]
        self.assertEqual(underlined(source, span), "bessel_k(ξ)")
        self.assertEqual((span["line_start"], span["column_start"]), (8, 9))

    def test_log_and_dumps(self) -> None:
        self.package()
        dumps = self.scratch / "dumps"
        log = self.cargo("build", env={"AUTODIFF_LOG": "1", "AUTODIFF_DUMP": str(dumps)}).stderr
        stages = {"prepare", "lift", "analyse", "plan", "emit", "lower"}
        written = {path.suffix[1:] for path in dumps.iterdir() if path.stat().st_size}
        self.assertLessEqual(stages, written)
        for phase in ("prepare", "lift", "analyse", "emit", "lower", "finish"):
            self.assertIn(phase, log)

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
