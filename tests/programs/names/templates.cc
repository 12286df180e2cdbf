// Deeply inlined C++: templates, lambdas, a local class and an anonymous namespace.
#include <algorithm>
#include <ctime>
#include <vector>

namespace
{
struct Generator {
	unsigned state = 1;
	unsigned operator()()
	{
		return state = state * 1664525 + 1013904223;
	}
};
} // namespace

namespace shop
{
template <typename T> struct Shelf {
	std::vector<T> items;

	__attribute__((noinline)) void arrange(int count)
	{
		struct Local {
			__attribute__((noinline)) static T scramble(T item)
			{
				return item ^ (item >> 7);
			}
		};
		Generator generator;

		items.clear();
		for (int i = 0; i < count; i++)
			items.push_back(Local::scramble(generator()));
		std::sort(items.begin(), items.end(), [](T a, T b) { return a % 1000 < b % 1000; });
	}
};
} // namespace shop

int main(int argc, char **)
{
	shop::Shelf<unsigned> shelf;

	while (clock() < CLOCKS_PER_SEC / 3)
		shelf.arrange(10000 * argc);
}
