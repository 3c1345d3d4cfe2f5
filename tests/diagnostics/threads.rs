use autodiff::autodiff;

#[autodiff(d_square, Reverse, Active, Active)]
fn square(x: f64) -> f64 {
    std::thread::spawn(move || x * x).join().unwrap()
}

fn main() {
    println!("{:?}", d_square(1.5, 1.0));
}
