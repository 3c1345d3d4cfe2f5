"""Differentiates LLVM IR of a shape that rustc never writes."""

import ctypes
from pathlib import Path

from project import AUTODIFF, FIXTURES, ProjectTest

LIBRARY = """
#[link(name = "packed", kind = "static")]
unsafe extern "C" {
    pub safe fn packed_steps(from: &[f32; 3], to: &mut [f32; 3], steps: u32);
}
"""
BUILD_SCRIPT = """
fn main() {
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
}
"""
MAIN = """
#[autodiff::autodiff(reverse, Reverse, Duplicated, Const, Active)]
#[autodiff::autodiff(forward, Forward, Dual, Const, Dual)]
fn weighted(point: &[f32; 3], steps: u32) -> f32 {
    let mut moved = [0.0; 3];
    packed::packed_steps(point, &mut moved, steps);
    moved[0] + 10.0 * moved[1] + 100.0 * moved[2]
}

fn main() {
    let (point, steps) = std::hint::black_box(([2.0, 3.0, 5.0], 2));
    let mut gradient = [0.0; 3];
    println!("{} {gradient:?}", reverse(&point, &mut gradient, steps, 1.0));
    let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let slopes = axes.map(|axis| forward(&point, &axis, steps).1);
    println!("{} {slopes:?}", forward(&point, &axes[0], steps).0);
}
"""


class PackedFloats(ProjectTest):
    def test_clangs_three_floats(self) -> None:
        self.package({"src/lib.rs": LIBRARY, "build.rs": BUILD_SCRIPT}, member="packed", needs="")
        self.package({"src/main.rs": MAIN}, needs=f'{AUTODIFF}\npacked = {{ path = "packed" }}')
        # rustc's fat LTO takes each member of an rlib that is named like one of its own objects.
        bitcode = self.scratch / "packed.0.rcgu.o"
        self.assemble(FIXTURES / "packed_floats.ll", bitcode)
        self.succeed("ar", "rcS", self.folder / "packed" / "libpacked.a", bitcode)

        # Two steps give x y^3 + 10 y^4 + 100 x^2 y z.
        x, y, z = 2.0, 3.0, 5.0
        value = x * y**3 + 10 * y**4 + 100 * x**2 * y * z
        gradient = [
            y**3 + 200 * x * y * z,
            3 * x * y**2 + 40 * y**3 + 100 * x**2 * z,
            100 * x**2 * y,
        ]
        for profile in ("dev", "release"):
            with self.subTest(profile):
                printed = self.cargo("run", "--profile", profile).stdout
                self.assertEqual(printed, 2 * f"{value:.0f} {gradient}\n")

    def assemble(self, text: Path, bitcode: Path) -> None:
        """Uses the toolchain's own LLVM, so that no other need be installed."""
        sysroot = Path(self.succeed("rustc", "+enzyme", "--print=sysroot").stdout.strip())
        llvm = ctypes.CDLL(str(next(sysroot.glob("lib/libLLVM.so.*"))))
        llvm.LLVMContextCreate.restype = ctypes.c_void_p
        context = ctypes.c_void_p(llvm.LLVMContextCreate())
        self.addCleanup(llvm.LLVMContextDispose, context)
        source, module, error = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
        out = ctypes.byref
        failed = (
            llvm.LLVMCreateMemoryBufferWithContentsOfFile(bytes(text), out(source), out(error))
            or llvm.LLVMParseIRInContext(context, source, out(module), out(error))
            or llvm.LLVMWriteBitcodeToFile(module, bytes(bitcode))
        )
        self.assertFalse(failed, error.value)
