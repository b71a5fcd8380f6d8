/*
 * workflow_spec.h
 *		Between the "spec" of a CronWorkflow and the options of its job.
 */
#ifndef CW_WORKFLOW_SPEC_H
#define CW_WORKFLOW_SPEC_H

#include "catalog/job.h"
#include "workflow/place.h"

/* Sets the job's options and its "resource", but not its name or action. */
extern void cw_resource_read(const Place *resource, Job *job);

/* Applies the changes that a resource asks for, or refuses them. */
extern void cw_resource_update(const Place *resource, Job *job);

/* Is the job what submitting this resource would make, "suspend" aside? */
extern bool cw_resource_matches(const Place *resource, const Job *job);

/* The resource as it was written, but for what has been changed since. */
extern Jsonb *cw_resource_of(const Job *job, Jsonb *status);

#endif /* CW_WORKFLOW_SPEC_H */
