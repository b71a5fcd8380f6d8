/*
 * secret.h
 *		Each owner's secrets.
 */
#ifndef CW_SECRET_H
#define CW_SECRET_H

/* NULL if there is none. */
extern char *cw_secret_get(Oid owner, const char *name);

extern void cw_secret_set(Oid owner, const char *name, const char *value);
extern bool cw_secret_drop(Oid owner, const char *name);
extern void cw_secret_reassign(Oid old_owner, Oid new_owner);

#endif /* CW_SECRET_H */
