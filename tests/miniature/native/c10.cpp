#include <string>

namespace c10::detail {
void torchCheckFail(const char*, const char*, unsigned, const std::string&) {}
}  // namespace c10::detail
