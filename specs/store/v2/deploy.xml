<?xml version="1.0" encoding="UTF-8"?>
<deploy xmlns="http://www.apache.org/ode/schemas/dd/2007/03" xmlns:store="urn:example:store">
  <process name="store:Shop">
    <provide partnerLink="buyer"><service name="store:Sales" port="soap"/></provide>
    <provide partnerLink="stock"><service name="store:StockCallback" port="soap"/></provide>
    <invoke partnerLink="stock"><service name="store:Stock" port="soap"/></invoke>
    <invoke partnerLink="audit"><service name="store:Books" port="soap"/></invoke>
  </process>
  <process name="store:Stock">
    <provide partnerLink="shop"><service name="store:Stock" port="soap"/></provide>
    <invoke partnerLink="shop"><service name="store:StockCallback" port="soap"/></invoke>
  </process>
  <process name="store:Feedback">
    <provide partnerLink="visitor"><service name="store:Opinions" port="soap"/></provide>
  </process>
</deploy>
