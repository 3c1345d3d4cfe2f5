#include <memory>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};

struct Square : Shape {
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
    double side;
};

extern "C" double total_area(const double *sides, int count) {
    std::vector<std::unique_ptr<Shape>> shapes;
    for (int i = 0; i < count; i++) shapes.emplace_back(new Square(sides[i]));
    double sum = 0;
    for (auto &shape : shapes) sum += shape->area();
    return sum;
}
