//! Monte Carlo price of an arithmetic Asian call on an asset whose interest rate and volatility
//! change at every date. The normal variates are drawn as the paths are walked.

use std::f64::consts::TAU;

pub struct Data {
    paths: usize,
    dates: usize,
    dt: f64,
    seed: u64,
}

/// A xorshift generator, with the Box-Muller transform.
struct Normals {
    state: u64,
    spare: Option<f64>,
}

impl Normals {
    fn new(seed: u64) -> Self {
        Normals { state: seed, spare: None }
    }

    /// In (0, 1], so that it has a logarithm.
    fn uniform(&mut self) -> f64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        ((self.state >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    fn draw(&mut self) -> f64 {
        if let Some(spare) = self.spare.take() {
            return spare;
        }
        let radius = (-2.0 * self.uniform().ln()).sqrt();
        let (sin, cos) = (TAU * self.uniform()).sin_cos();
        self.spare = Some(radius * sin);
        radius * cos
    }
}

/// `x` holds the spot price, the strike, the rates and the volatilities.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let (paths, dates) = if large { (20_000, 250) } else { (1000, 52) };
    let dt = 1.0 / dates as f64;
    let times = (0..dates).map(|date| date as f64 * dt);
    let mut x = vec![100.0, 98.0];
    x.extend(times.clone().map(|t| 0.02 + 0.015 * t));
    x.extend(times.map(|t| 0.18 + 0.1 * (-3.0 * t).exp()));
    (x, Data { paths, dates, dt, seed: 0x2545_f491_4f6c_dd1d })
}

struct Market<'a> {
    spot: f64,
    strike: f64,
    rates: &'a [f64],
    volatilities: &'a [f64],
}

impl<'a> Market<'a> {
    fn new(x: &'a [f64], data: &Data) -> Self {
        let (rates, volatilities) = x[2..].split_at(data.dates);
        Market { spot: x[0], strike: x[1], rates, volatilities }
    }

    fn discount(&self, dt: f64) -> f64 {
        (-dt * self.rates.iter().sum::<f64>()).exp()
    }
}

fn growth(rate: f64, volatility: f64, dt: f64, shock: f64) -> f64 {
    ((rate - 0.5 * volatility * volatility) * dt + volatility * shock).exp()
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let market = Market::new(x, data);
    let mut normals = Normals::new(data.seed);
    let root_dt = data.dt.sqrt();
    let mut total = 0.0;
    for _ in 0..data.paths {
        let mut price = market.spot;
        let mut sum = 0.0;
        for (&rate, &volatility) in market.rates.iter().zip(market.volatilities) {
            price *= growth(rate, volatility, data.dt, root_dt * normals.draw());
            sum += price;
        }
        total += (sum / data.dates as f64 - market.strike).max(0.0);
    }
    market.discount(data.dt) * total / data.paths as f64
}

pub fn by_hand(x: &[f64], dx: &mut [f64], data: &Data) -> f64 {
    let Data { paths, dates, dt, seed } = *data;
    let market = Market::new(x, data);
    let mut normals = Normals::new(seed);
    let root_dt = dt.sqrt();
    let mut path = vec![(0.0, 0.0); dates];
    // Over the paths in the money: the sum of the prices from each date on, and that times the
    // date's shock. A date's growth scales all of those prices alike.
    let mut exposures = vec![(0.0, 0.0); dates];
    let (mut total, mut exercised) = (0.0, 0.0);
    for _ in 0..paths {
        let mut price = market.spot;
        let mut sum = 0.0;
        let terms = market.rates.iter().zip(market.volatilities);
        for ((&rate, &volatility), slot) in terms.zip(&mut path) {
            let shock = root_dt * normals.draw();
            price *= growth(rate, volatility, dt, shock);
            sum += price;
            *slot = (price, shock);
        }
        let payoff = sum / dates as f64 - market.strike;
        if payoff > 0.0 {
            total += payoff;
            exercised += 1.0;
            let mut later = 0.0;
            for (&(price, shock), (level, shocked)) in path.iter().zip(&mut exposures).rev() {
                later += price;
                *level += later;
                *shocked += later * shock;
            }
        }
    }

    let per_path = market.discount(dt) / paths as f64;
    let (value, per_price) = (per_path * total, per_path / dates as f64);
    dx[0] += per_price * exposures[0].0 / market.spot;
    dx[1] -= per_path * exercised;
    let (d_rates, d_volatilities) = dx[2..].split_at_mut(dates);
    for (date, (level, shocked)) in exposures.into_iter().enumerate() {
        d_rates[date] += dt * (per_price * level - value);
        d_volatilities[date] += per_price * (shocked - market.volatilities[date] * dt * level);
    }
    value
}
