#include "core/base/advice.h"

namespace memprofd {
namespace {

std::string_view (*advice_wording)(NextStep) = nullptr;

}  // namespace

void SetAdviceWording(std::string_view (*words_for)(NextStep)) { advice_wording = words_for; }

std::string Advice(NextStep step) { return advice_wording != nullptr ? "; " + std::string(advice_wording(step)) : ""; }

}  // namespace memprofd
