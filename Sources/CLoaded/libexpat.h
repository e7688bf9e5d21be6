// The part of libexpat's ABI that Runnel uses. It is loaded at run time, so `NAME_function` is the type of `NAME`.
// `.ci/check-c-declarations` compares each line with the real header: keep one declaration to a line.
#pragma once

typedef struct XML_ParserStruct *XML_Parser;
typedef void (*XML_StartElementHandler)(void *, const char *, const char **);
typedef void (*XML_EndElementHandler)(void *, const char *);
typedef void (*XML_CharacterDataHandler)(void *, const char *, int);

typedef XML_Parser (*XML_ParserCreate_function)(const char *);
typedef void (*XML_ParserFree_function)(XML_Parser);
typedef void (*XML_SetUserData_function)(XML_Parser, void *);
typedef void (*XML_SetElementHandler_function)(XML_Parser, XML_StartElementHandler, XML_EndElementHandler);
typedef void (*XML_SetCharacterDataHandler_function)(XML_Parser, XML_CharacterDataHandler);
typedef unsigned int (*XML_Parse_function)(XML_Parser, const char *, int, int);

static const int XML_STATUS_OK = 1;
