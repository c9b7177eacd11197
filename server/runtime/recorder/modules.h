#pragma once

// Tells `record` which files are loaded where, and waits until it has opened them. They may be rebuilt or deleted
// a moment later.

#include "server/runtime/recorder/channel.h"

namespace memprofd::recorder {

// The dynamic loader. It allocates before it maps a library and again afterwards, so its allocations show when the
// list may have changed, whether the program or the C library loads or unloads something.
extern AddressRange loader_code;

void SendFirstModules(Writer& writer, const char* first_argument);
void SendAllModules(Writer& writer);
void SendChangedModules(Writer& writer);

}  // namespace memprofd::recorder
