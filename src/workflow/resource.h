/*
 * resource.h
 *		The wrapping of a workflowSpec: resources of kind Workflow and CronWorkflow.
 */
#ifndef CW_RESOURCE_H
#define CW_RESOURCE_H

#include "workflow/workflow.h"

/* Checks apiVersion, kind and metadata.  "complete" is false if they may be left out. */
extern void cw_check_resource_head(const Place *resource, const char *kind, bool complete);

#endif /* CW_RESOURCE_H */
