#pragma once

#include <cstddef>
#include <functional>

namespace memprofd {

// How many threads a pass over this many stacks is worth: one for small files, and never more than four.
std::size_t PartsFor(std::size_t count);

// Splits [0, count) into `parts` ranges and runs them on this thread and on those of a shared pool that are free.
// When all have ended, it throws what the lowest failing part threw.
void RunInParts(std::size_t count, std::size_t parts,
                const std::function<void(std::size_t part, std::size_t begin, std::size_t end)>& run);

// Runs two independent steps at once, in the same way.
void RunBoth(const std::function<void()>& first, const std::function<void()>& second);

}  // namespace memprofd
