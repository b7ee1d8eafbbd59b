#pragma once

/// Queues a kernel that reads every `stride`th float of a buffer, for a stride of up to 8.
void launch_gather(unsigned stride);
