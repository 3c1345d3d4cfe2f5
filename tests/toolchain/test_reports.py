"""What the plugin tells its users: errors for editors, its log and its dumps."""

from project import ProjectTest, json_lines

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


class Reports(ProjectTest):
    def test_all_failures_in_one_build(self) -> None:
        self.package({"src/main.rs": TWO_FAILURES})
        for profile in ("dev", "release"):
            with self.subTest(profile):
                options = ("--profile", profile, "--message-format=json")
                lines = json_lines(self.refuse("cargo", "+enzyme", "build", *options).stdout)
                errors = [line["message"] for line in lines if "message" in line]
                spans = [error["spans"][0] for error in errors]
                underlined = [TWO_FAILURES[s["byte_start"] : s["byte_end"]] for s in spans]
                self.assertEqual(underlined, ["bessel_k(r)", "d_own(x - 1.0, 1.0)"])
                for error, name in zip(errors, ["bessel_k", "d_own"], strict=True):
                    self.assertRegex(error["message"], f"^cannot differentiate .*`{name}`")
                self.assertRegex(errors[0]["rendered"], r"from `d_loss` through .*loss`, .*matern`")

    def test_log_and_dumps(self) -> None:
        self.package()
        dumps = self.scratch / "dumps"
        log = self.cargo("build", env={"AUTODIFF_LOG": "1", "AUTODIFF_DUMP": str(dumps)}).stderr
        stages = {"prepare", "lift", "analyse", "plan", "emit", "lower"}
        written = {path.suffix[1:] for path in dumps.iterdir() if path.stat().st_size}
        self.assertLessEqual(stages, written)
        for phase in ("prepare", "lift", "analyse", "emit", "lower", "finish"):
            self.assertIn(phase, log)
