# MiniDebugInfo. libdw needs liblzma too, but puts no limit on what it inflates.
LIBS += -llzma
