// The real products, which are also those of ndarray and the large ones of nalgebra.

macro_rules! product {
    ($plain:ident, $m:ident, $k:ident, $n:ident, $alpha:ident, $beta:ident,
     $a:ident $rsa:ident $csa:ident, $b:ident $rsb:ident $csb:ident, $c:ident $rsc:ident $csc:ident) => {{
        use crate::__autodiff::{dense, Kernel, Part, Strided};

        let Some(rules) = dense::rules() else {
            return $plain($m, $k, $n, $alpha, $a, $rsa, $csa, $b, $rsb, $csb, $beta, $c, $rsc, $csc);
        };
        let product = dense::Product {
            alpha: $alpha,
            a: (Strided::new($a, [$m, $k], [$rsa, $csa]), Part::Whole),
            b: (Strided::new($b, [$k, $n], [$rsb, $csb]), Part::Whole),
            beta: $beta,
            c: (Strided::new($c, [$m, $n], [$rsc, $csc]), Part::Whole),
        };
        let mut run = move || {
            $plain($m, $k, $n, $alpha, $a, $rsa, $csa, $b, $rsb, $csb, $beta, $c, $rsc, $csc)
        };
        let kernel: Kernel<_> = Some(|alpha, a, b, beta, c| {
            let ([m, k], n) = (a.shape, b.shape[1]);
            let ([rsa, csa], [rsb, csb], [rsc, csc]) = (a.strides, b.strides, c.strides);
            $plain(m, k, n, alpha, a.start, rsa, csa, b.start, rsb, csb, beta, c.start, rsc, csc)
        });
        (rules.product)(product, kernel, Some(&mut run))
    }};
}

#[rustfmt::skip]
pub unsafe fn sgemm(
    m: usize, k: usize, n: usize,
    alpha: f32,
    a: *const f32, rsa: isize, csa: isize,
    b: *const f32, rsb: isize, csb: isize,
    beta: f32,
    c: *mut f32, rsc: isize, csc: isize,
) {
    product!(plain_sgemm, m, k, n, alpha, beta, a rsa csa, b rsb csb, c rsc csc)
}

#[rustfmt::skip]
pub unsafe fn dgemm(
    m: usize, k: usize, n: usize,
    alpha: f64,
    a: *const f64, rsa: isize, csa: isize,
    b: *const f64, rsb: isize, csb: isize,
    beta: f64,
    c: *mut f64, rsc: isize, csc: isize,
) {
    product!(plain_dgemm, m, k, n, alpha, beta, a rsa csa, b rsb csb, c rsc csc)
}
