// One unit of the program that inline.py builds: much of the standard library, inlined.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

extern "C" size_t unit(unsigned seed)
{
	std::mt19937 random(seed);
	std::vector<std::string> words;
	std::map<std::string, std::shared_ptr<std::deque<int>>> index;
	std::unordered_map<std::string, std::set<size_t>> places;
	std::regex pattern("([a-z]+)-([0-9]*[05])$");
	std::smatch match;

	for (int i = 0; i < 300; i++) {
		std::ostringstream word;
		word << "item-" << random() % 1000;
		words.push_back(word.str());
	}
	std::stable_sort(words.begin(), words.end(), std::greater<>());
	for (const auto &word : words) {
		places[word].insert(random() % 16);
		if (std::regex_search(word, match, pattern))
			index.emplace(match[2], std::make_shared<std::deque<int>>(40));
	}
	return index.size() + places.size();
}
