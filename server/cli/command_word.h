#pragma once

#include <map>
#include <string>
#include <vector>

namespace memprofd {

// Rearranges the arguments to start with a command, or with a request for help or the version. The command is the
// first plain argument; if that is something else, it is a profile to serve. Throws kBadRequest for a misspelt one.
// `takes_program` has every command, and tells whether another program's arguments follow it.
void PutCommandFirst(std::vector<std::string>& arguments, const std::map<std::string, bool>& takes_program);

// Throws kBadRequest if one of several profile arguments is evidently a program.
void RefuseMisplacedArguments(const std::vector<std::string>& profiles);

}  // namespace memprofd
