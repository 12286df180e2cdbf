// Ordinary C++ with landing pads, cold parts and templates. The tests of --verify compile it.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

int parse(const std::string &word)
{
	if (word.empty())
		throw std::invalid_argument("empty word");
	return std::stoi(word);
}

std::map<std::string, int> parse_all(std::vector<std::string> words)
{
	std::map<std::string, int> values;

	std::sort(words.begin(), words.end());
	for (const std::string &word : words) {
		try {
			values[word] += parse(word);
		} catch (const std::exception &error) {
			values[error.what()]++;
		}
	}
	return values;
}
