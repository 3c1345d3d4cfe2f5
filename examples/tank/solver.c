/* Integrates y' = rate(y, data) from y over one unit of time, by the midpoint method. */
double solve(double (*rate)(double, const void *), const void *data, double y, int steps) {
    double h = 1.0 / steps;
    for (int step = 0; step < steps; step++) y += h * rate(y + 0.5 * h * rate(y, data), data);
    return y;
}
