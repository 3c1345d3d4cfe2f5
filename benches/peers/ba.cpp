// A port of kernels/ba.rs.

#include <algorithm>

#include "common.hpp"

constexpr size_t CAMERA = 11;

struct Observation {
    size_t camera, point;
    double feature[2];
};

struct Data {
    size_t cameras, points;
    std::vector<Observation> observations;
};

Data setup(bool large, Floats &x) {
    Data data = {large ? 800u : 20u, large ? 200000u : 4000u, {}};
    size_t views = 5;
    Lcg rng{2};
    for (size_t i = 0; i < data.cameras; i++) {
        rng.append(x, 3, -0.3, 0.3);
        rng.append(x, 2, -1.0, 1.0);
        rng.append(x, 1, -7.0, -5.0);
        rng.append(x, 1, 1.5, 2.5);
        rng.append(x, 4, -0.1, 0.1);
    }
    std::fill_n(x.begin(), 3, 0.0);
    rng.append(x, 3 * data.points, -1.5, 1.5);
    rng.append(x, views * data.points, 0.5, 1.2);
    for (size_t i = 0; i < views * data.points; i++) {
        size_t camera = size_t(rng.uniform(0.0, double(data.cameras)));
        double u = rng.uniform(-0.5, 0.5), v = rng.uniform(-0.5, 0.5);
        data.observations.push_back({camera, i / views, {u, v}});
    }
    return data;
}

struct Vec3 {
    double x, y, z;
};

static double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static Vec3 cross(Vec3 a, Vec3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static Vec3 add(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }

static Vec3 scale(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }

static Vec3 rotate(Vec3 rotation, Vec3 v) {
    double angle2 = dot(rotation, rotation);
    if (angle2 == 0.0) return add(v, cross(rotation, v));
    double angle = std::sqrt(angle2), sin = std::sin(angle), cos = std::cos(angle);
    Vec3 axis = scale(1.0 / angle, rotation);
    Vec3 across = add(scale(cos, v), scale(sin, cross(axis, v)));
    return add(across, scale((1.0 - cos) * dot(axis, v), axis));
}

struct Pixel {
    double u, v;
};

static Pixel project(const double *camera, const double *point) {
    Vec3 offset = {point[0] - camera[3], point[1] - camera[4], point[2] - camera[5]};
    Vec3 local = rotate({camera[0], camera[1], camera[2]}, offset);
    double u = local.x / local.z, v = local.y / local.z, r2 = u * u + v * v;
    double zoom = camera[6] * (1.0 + r2 * (camera[9] + camera[10] * r2));
    return {zoom * u + camera[7], zoom * v + camera[8]};
}

double objective(const double *x, const Data &data) {
    const double *points = x + CAMERA * data.cameras, *weights = points + 3 * data.points;
    double total = 0.0;
    for (size_t i = 0, count = data.observations.size(); i < count; i++) {
        const Observation &seen = data.observations[i];
        Pixel pixel = project(x + CAMERA * seen.camera, points + 3 * seen.point);
        double weight = weights[i], penalty = 1.0 - weight * weight;
        double du = weight * (pixel.u - seen.feature[0]), dv = weight * (pixel.v - seen.feature[1]);
        total += du * du + dv * dv + penalty * penalty;
    }
    return total;
}
