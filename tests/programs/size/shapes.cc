// C++ for `sfprof size`: COMDAT functions, virtual tables, exception tables and local statics.
// ENTRY names the one function that is not shared, so that it can be compiled twice.
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#ifndef ENTRY
#define ENTRY entry
#endif

struct Shape {
	virtual ~Shape() = default;
	virtual double area() const = 0;
};

struct Circle : Shape {
	double radius;
	explicit Circle(double r) : radius(r)
	{
	}
	double area() const override
	{
		return 3.14159265358979 * radius * radius;
	}
};

__attribute__((noinline)) inline int tally(int i)
{
	static int counts[9];

	return counts[i]++;
}

double ENTRY(const std::vector<std::string> &names)
{
	std::map<std::string, std::unique_ptr<Shape>> shapes;
	double sum = 0;

	for (const auto &name : names) {
		try {
			shapes[name + " (circle)"] = std::make_unique<Circle>(std::stod(name));
		} catch (const std::invalid_argument &) {
			throw std::runtime_error("not a radius: " + name);
		}
	}
	for (const auto &shape : shapes)
		sum += shape.second->area() + tally(static_cast<int>(shape.first.size() % 9));
	return sum;
}
