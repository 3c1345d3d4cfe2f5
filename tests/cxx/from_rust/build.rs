fn main() {
    println!("cargo::rerun-if-changed=src");
    cc::Build::new().files(["src/model.c", "src/state.c"]).compile("model");
    cc::Build::new().cpp(true).file("src/shapes.cpp").compile("shapes");
}
