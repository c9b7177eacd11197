#pragma once

// `exec` and its kin. A new program gets the variables that it needs to be recorded, also if its environment was made
// anew. `record` is told of each, so that it can name those that never report, such as static ones.

namespace memprofd::recorder {

// `variable` is the value of kChannelVariable.
void FollowChildren(const char* variable);

}  // namespace memprofd::recorder
