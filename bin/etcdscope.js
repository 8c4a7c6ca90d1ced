#!/usr/bin/env node
import "../dist/etcdscope.js";
