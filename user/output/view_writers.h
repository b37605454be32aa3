/* The function behind each row of `views`. */
#pragma once

#include "output/view.h"

int overview_view(const struct view_request *request);
int steps_view(const struct view_request *request);
int holders_view(const struct view_request *request);
int oom_view(const struct view_request *request);
int fragmentation_view(const struct view_request *request);
int ranks_view(const struct view_request *request);
int virtual_view(const struct view_request *request);
int owners_view(const struct view_request *request);
int step_leaks_view(const struct view_request *request);
int fluctuation_view(const struct view_request *request);
int mark_leaks_view(const struct view_request *request);
int inefficient_view(const struct view_request *request);
int details_view(const struct view_request *request);
int libraries_view(const struct view_request *request);
int ranges_view(const struct view_request *request);
int persistent_view(const struct view_request *request);
int leaks_view(const struct view_request *request);
int stack_view(const struct view_request *request);
int api_view(const struct view_request *request);
int maps_view(const struct view_request *request);
