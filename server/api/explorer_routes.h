#pragma once

#include "server/api/route.h"

namespace memprofd {

// The explorer's page, and the files of this directory that it loads. They are embedded in the program.
Plan PlanExplorerPage(const RouteRequest& request);
Plan PlanExplorerFile(const RouteRequest& request);

}  // namespace memprofd
