#include "import/opcodes.h"

static const struct {
    guint8 number;
    const char *symbol;
    const char *name;
} opcodes[] = {
    {0, "Info", NULL},         {1, "Start", "Start"},         {2, "Stop", "Stop"},         {3, "DC_Start", "DCStart"},
    {4, "DC_Stop", "DCStop"},  {5, "Extension", "Extension"}, {6, "Reply", "Reply"},       {7, "Resume", "Resume"},
    {8, "Suspend", "Suspend"}, {9, "Send", "Send"},           {240, "Receive", "Receive"},
};

const char *tl_opcode_get_name(guint64 opcode)
{
    for (guint i = 0; i < G_N_ELEMENTS(opcodes); i++)
        if (opcodes[i].number == opcode)
            return opcodes[i].name;
    return NULL;
}

gint32 tl_opcode_from_symbol(const char *symbol)
{
    for (guint i = 0; i < G_N_ELEMENTS(opcodes); i++)
        if (g_ascii_strcasecmp(opcodes[i].symbol, symbol) == 0)
            return opcodes[i].number;
    return -1;
}
