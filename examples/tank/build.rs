fn main() {
    println!("cargo::rerun-if-changed=solver.c");
    cc::Build::new().file("solver.c").compile("solver");
}
